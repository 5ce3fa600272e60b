"""Whether one class lacks a variable or a view so much more often that this tells the label."""

import numpy as np

# Gap between the classes' shares of missing values. Its AUROC is 0.5 + gap / 2, so 0.7.
MISSING_GAP = 0.4
# A give-away also needs this evidence, so that chance alone leaves little out of a tiny cohort.
_SIGNIFICANCE = 0.005


def uneven_gaps(missing: np.ndarray, is_case: np.ndarray) -> str | None:
    cases, controls = missing[is_case], missing[~is_case]
    if not (len(cases) and len(controls)) or abs(cases.mean() - controls.mean()) < MISSING_GAP:
        return None
    if not beyond_chance(missing, is_case):
        return None
    return (
        f"missing for {cases.sum()} of {len(cases)} cases "
        f"and {controls.sum()} of {len(controls)} controls"
    )


def beyond_chance(flag: np.ndarray, is_case: np.ndarray) -> bool:
    from scipy.stats import fisher_exact

    table = np.bincount(2 * flag + is_case, minlength=4).reshape(2, 2)
    return bool(fisher_exact(table).pvalue < _SIGNIFICANCE)
