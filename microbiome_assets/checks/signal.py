"""Which of a model's inputs beat chance, with the error shared out over all of them."""

from collections.abc import Iterable

import pandas as pd
from scipy.special import ndtr

from microbiome_assets.cohorts.views import measured_in, views_of

CHANCE = 0.5
# One-sided. The measured views share that of a 95% interval, and all other inputs the second.
_MAIN_LEVEL, _OTHER_LEVEL = 0.025, 0.01


def main_tests(available: Iterable[str]) -> list[str]:
    """The inputs that a verdict is about: each measured view alone, and all of them together."""
    measured = [inputs for inputs in available if measured_in(inputs) == views_of(inputs)]
    widest = max((len(views_of(inputs)) for inputs in measured), default=0)
    return [inputs for inputs in measured if len(views_of(inputs)) in (1, widest)]


def signal_tests(aurocs: pd.DataFrame) -> pd.DataFrame:
    """From one model's AUROC rows, those of `main_tests` first.

    These share their level by Holm's (1979) steps. Other inputs are tested at that level if they
    hold a view that passed, or once all have, which cannot raise the chance of a false claim.
    """
    rows = aurocs.dropna(subset="value").reset_index(drop=True)
    value, low = rows["value"], rows["low"]
    # Wilson's interval, solved for the level at which it would just reach chance.
    reach = (value - CHANCE) / CHANCE * (low * (1 - low)) ** 0.5 / (value - low).clip(lower=1e-9)
    tests = pd.DataFrame({"inputs": rows["inputs"], "auroc": value, "p": ndtr(-1.96 * reach)})
    is_main = tests["inputs"].isin(main_tests(tests["inputs"]))
    main, others = tests[is_main], tests[~is_main]
    passed: list[set[str]] = []
    levels = {}
    for at, row in main.sort_values("p", kind="stable").iterrows():
        levels[at] = _MAIN_LEVEL / (len(main) - len(passed))
        if row["p"] < levels[at]:
            passed.append(set(views_of(row["inputs"])))
    for at, inputs in others["inputs"].items():
        follows = any(len(passed) == len(main) or own <= {*views_of(inputs)} for own in passed)
        levels[at] = _MAIN_LEVEL if follows else _OTHER_LEVEL / len(others)
    tests["level"] = pd.Series(levels, dtype=float)
    tests["signal"] = tests["p"] < tests["level"]
    return tests.loc[[*main.index, *others.index]].reset_index(drop=True)
