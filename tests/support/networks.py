"""Inspection of networks in tests."""


def get_parameter_states(network):
    """Return (value, is frozen) for each parameter of `network`."""
    return {
        parameter: (network.get_value(parameter), network.is_frozen(parameter))
        for unit in network.units
        for parameter in network.get_parameters(unit.id)
    }
