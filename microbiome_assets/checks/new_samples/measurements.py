"""Whether numeric variables are in the unit and the coding that the model was trained on."""

import numpy as np

QUANTILES = np.linspace(0, 1, 201)
_FEWEST_VALUES = 3


def quantiles_of(values: np.ndarray) -> np.ndarray:
    """Observed values only, with the least that is not zero, which shows the unit best."""
    least = np.sort(values[values > 0])[:1]
    return np.sort(np.append(np.quantile(values, QUANTILES, method="nearest"), least))


def is_measured(trained: np.ndarray) -> bool:
    """Whether a variable is a quantity, rather than two codes such as yes and no."""
    return len(np.unique(trained)) > 2


def column_fault(values: np.ndarray, trained: np.ndarray, is_marker: bool) -> str:
    """What shows that a whole column is in another unit or coding, or ""."""
    values = values[~np.isnan(values)]
    if not is_measured(trained):
        strange = ~np.isin(values, trained)
        is_other = len(np.unique(trained)) == 2 and strange.sum() >= _FEWEST_VALUES
        return "another coding" if is_other and strange.mean() > 0.25 else ""
    given, usual = values[values != 0], trained[trained > 0]
    if trained[0] < 0:
        reach = 2 * np.ptp(trained)
        far = (given < trained[0] - reach) | (given > trained[-1] + reach)
        is_shrunk = len(given) >= 10 and np.ptp(given) < np.ptp(trained) / 30
    else:
        # Another hospital's patients may well be far younger, but its assay is the same.
        margin = 2 if is_marker else 4
        far = (given < usual[0] / margin) | (given > margin * usual[-1])
        is_shrunk = is_marker and _is_too_low(given, usual)
    if len(given) >= 2 and (given == 1).all() and np.mean(usual <= 1) ** len(given) < 0.01:
        return "0 and 1 for a measurement"
    is_far = far.sum() >= _FEWEST_VALUES and far.mean() > (0.25 if is_marker else 0.5)
    return "another unit" if is_far or is_shrunk else ""


def _is_too_low(given: np.ndarray, usual: np.ndarray) -> bool:
    """Lower than even a table of controls, for which the lower half of training stands."""
    if len(given) < _FEWEST_VALUES:
        return False
    under = min(2 * np.mean(usual <= 2 * given.max()), 1)
    return bool(under ** len(given) < 1e-3 or np.median(given) < np.quantile(usual, 0.25) / 8)


def is_impossible(values: np.ndarray, trained: np.ndarray, is_marker: bool) -> np.ndarray:
    """The values that no patient has in the training unit. A merely extreme one is sound."""
    known = ~np.isnan(values)
    if not is_measured(trained):
        return known & ~np.isin(values, trained) & is_marker & (trained[0] < trained[-1])
    if trained[0] < 0:
        return abs(values - np.median(trained)) > 100 * np.ptp(trained)
    usual = trained[trained > 0]
    # What spans orders of magnitude in training can go on for two more.
    margin = float(np.clip((usual[-1] / usual[0]) ** (1.5 if is_marker else 1), 5, 100))
    below = 2 if is_marker and (usual == np.rint(usual)).all() else margin
    is_low = (values != 0) & (values < usual[0] / max(below, 2))
    return (values > margin * usual[-1]) | is_low
