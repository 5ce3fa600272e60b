"""How many samples there were at each step from the files to the analysis."""

from collections.abc import Mapping, Sequence

import pandas as pd

from microbiome_assets.cohorts.metadata.joining import FILTERED, NO_METADATA, NO_PROFILE, POOLED
from microbiome_assets.cohorts.results import CheckedCohort
from microbiome_assets.reports import wording
from microbiome_assets.reports.scores import class_sizes, headline, where
from microbiome_assets.tables import AnyTables

_NOT_JOINED = (FILTERED, NO_METADATA, NO_PROFILE, POOLED)
_MOST_REASONS = 8


def sample_flow(
    cohorts: Mapping[str, AnyTables], pooled: Sequence[str], predictions: pd.DataFrame
) -> pd.DataFrame:
    """Rows of `step`, `samples` and `left_out`. Each step keeps what the last kept, less the rest.

    Args:
        pooled: The cohorts whose samples `predictions` may hold.
    """
    checked = {name: CheckedCohort.of(own).checked_cohort for name, own in cohorts.items()}
    reasons = pd.concat(CheckedCohort.excluded_samples.or_empty(own) for own in cohorts.values())
    reasons, start = reasons["reason"], "in the files"
    if len(cohorts) > 1 and (reasons == FILTERED).any():
        # Cohorts that are cut from one file would each count the others as left out.
        reasons, start = reasons[reasons != FILTERED], "in the files that pass the cohorts' filters"
    labelled = pd.concat(checked, names=["cohort"]).reset_index(0)
    unpooled = labelled["cohort"][~labelled["cohort"].isin(pooled)]
    scored = where(predictions, **headline(predictions))
    held_out = predictions["sample_id"].nunique()
    unscored = len(labelled) - len(unpooled) - held_out
    narrower = held_out - scored["sample_id"].nunique()
    joined = ~reasons.isin(_NOT_JOINED)
    cases = labelled["label"].sum()
    rows = [(f"samples {start}", len(labelled) + len(reasons), False)]
    if not joined.all():
        rows += _left_out(reasons[~joined])
        rows.append(("with a profile and metadata", len(labelled) + joined.sum(), False))
    rows += _left_out(reasons[joined])
    rows.append((f"analysed: {_classes(cases, len(labelled) - cases)}", len(labelled), False))
    rows += _left_out("in " + unpooled + ", which is not pooled")
    rows += [("that could not be held out from training", unscored, True)] * (unscored > 0)
    rows += [("scored only from fewer inputs", narrower, True)] * (narrower > 0)
    people = wording.counted(scored["group"].nunique(), "person", "people")
    step = f"scored by models that never saw them: {_classes(*class_sizes(scored))}, from {people}"
    rows.append((step, scored["sample_id"].nunique(), False))
    return pd.DataFrame(rows, columns=["step", "samples", "left_out"])


def _classes(cases: int, controls: int) -> str:
    return f"{wording.counted(cases, 'case')} and {wording.counted(controls, 'control')}"


def _left_out(reasons: pd.Series) -> list[tuple[str, int, bool]]:
    counts = reasons.value_counts()
    rows = [(str(why), count, True) for why, count in counts.head(_MOST_REASONS).items()]
    rest = counts.iloc[_MOST_REASONS:].sum()
    return rows + [("for rarer reasons", rest, True)] * bool(rest)
