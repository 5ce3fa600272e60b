"""Which of a model's inputs beat chance, with the error shared out over all of them."""

import pandas as pd
from scipy.special import ndtr

from microbiome_assets.cohorts.views import VARIABLE_KINDS, views_of

CHANCE = 0.5
# One-sided. The microbiome's is that of its 95% interval, and all other inputs share the second.
_MAIN_LEVEL, _OTHER_LEVEL = 0.025, 0.01


def signal_tests(aurocs: pd.DataFrame) -> pd.DataFrame:
    """From one model's AUROC rows, the main inputs first.

    Inputs that add variables to the microbiome are tested at its level once it has passed, which
    cannot raise the chance of claiming a signal where there is none.
    """
    rows = aurocs.dropna(subset="value")
    value, low = rows["value"], rows["low"]
    # Wilson's interval, solved for the level at which it would just reach chance.
    reach = (value - CHANCE) / CHANCE * (low * (1 - low)) ** 0.5 / (value - low).clip(lower=1e-9)
    tests = pd.DataFrame({"inputs": rows["inputs"], "auroc": value, "p": ndtr(-1.96 * reach)})
    is_main = tests["inputs"].map(lambda i: VARIABLE_KINDS.keys().isdisjoint(views_of(i)))
    is_main = is_main.astype(bool)
    passed = (tests["p"][is_main] < _MAIN_LEVEL).any()
    tests["level"] = _MAIN_LEVEL if passed else _OTHER_LEVEL / max((~is_main).sum(), 1)
    tests.loc[is_main, "level"] = _MAIN_LEVEL
    tests["signal"] = tests["p"] < tests["level"]
    return tests.loc[is_main.sort_values(ascending=False, kind="stable").index].reset_index(
        drop=True
    )
