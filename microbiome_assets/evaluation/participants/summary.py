"""The table of participants by class, with which a clinical paper's results begin."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from microbiome_assets.evaluation.participants.levels import is_measured, levels_of
from microbiome_assets.evaluation.participants.results import UNKNOWN, Participants
from microbiome_assets.evaluation.participants.traits import Traits


def participants(traits: Traits) -> Participants:
    """Each variable in cases and controls, unimputed. A person counts once, by the first sample.

    A measurement has a row without a level. The rows without a variable count everybody.
    """
    people = pd.DataFrame({"group": traits.groups, "label": traits.label}).sort_index()
    label = people.drop_duplicates()["label"]
    rows: list[dict[str, Any]] = [
        {"variable": "", "level": "", "label": status, "people": (label == status).sum()}
        for status in (1, 0)
    ]
    for name, values in [*traits.subgroups.items(), *traits.further.items()]:
        if values.notna().any():
            rows += [{"variable": name} | row for row in _describe(values[label.index], label)]
    return Participants(participants=pd.DataFrame(rows, columns=Participants.participants.columns))


def _describe(values: pd.Series, label: pd.Series) -> Iterator[dict[str, Any]]:
    if is_measured(values):
        for status in (1, 0):
            known = values[label == status].dropna()
            quartiles = dict(
                zip(("q1", "median", "q3"), known.quantile([0.25, 0.5, 0.75]), strict=True)
            )
            yield {"level": "", "label": status, "people": len(known)} | quartiles
        levels = pd.Series(UNKNOWN, values.index, dtype=object).where(values.isna())
    else:
        levels = levels_of(values)
    for level, members in label.groupby(levels, observed=True):
        for status in (1, 0):
            count = (members == status).sum()
            share = count / max((label == status).sum(), 1)
            yield {"level": level, "label": status, "people": count, "share": share}
