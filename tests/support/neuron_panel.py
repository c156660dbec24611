"""Helpers for reading parameters and entering them in the neuron panel."""


def get_parameters(driver):
    return driver.network.parameters.tolist()


def enter_parameters(driver, *texts):
    for row, text in zip(driver.ui.neuron.rows, texts, strict=False):
        driver.enter_text(row.field, text)
