import numpy as np

from perceptron_lab.arrays import Bools, Ints

# A smaller dataset is not split.
MIN_SPLIT_ROWS = 10


def sample_holdout(strata: Ints, fraction: float, seed: int) -> Bools:
    """Return a random mask of `fraction` of the rows, stratified by `strata`. Each stratum keeps at least one row."""
    mask = np.zeros(len(strata), bool)
    if len(strata) < MIN_SPLIT_ROWS or fraction == 0:
        return mask
    shuffled = np.random.default_rng([seed, len(strata)]).permutation(len(strata))
    counts = np.bincount(strata)
    strata = strata.astype(np.min_scalar_type(len(counts)))  # NumPy sorts small integers by radix.
    by_class = shuffled[np.argsort(strata[shuffled], kind="stable")]
    # Rounding the cumulative sum keeps the overall fraction exact.
    quotas = np.minimum(np.diff(np.round(np.cumsum(counts) * fraction), prepend=0), counts - 1)
    for start, quota in zip(np.cumsum(counts) - counts, quotas.clip(0).astype(int), strict=True):
        mask[by_class[start : start + quota]] = True
    return mask
