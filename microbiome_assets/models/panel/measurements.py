"""Reading an assay's table as each taxon's fraction of the whole sample.

A table of a few taxa must never be divided by its own totals, so its scale has to be known.
"""

from typing import Literal

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.errors import UserError
from microbiome_assets.models.panel.scoring import SIZES

PanelScale = Literal["fractions", "percent", "profile"]

_WHOLES: dict[PanelScale, int] = {"fractions": 1, "percent": 100}
_ROUNDING = 1.02
_MOST_OF_A_SAMPLE = 0.6
# In tenfold steps: how far a taxon strays from its usual share in one sample, and in a whole
# laboratory's. Fractions and percent are two steps apart.
_SAMPLE_SPREAD, _SITE_SPREAD = 1.0, 0.25
# The other scale has to be this many of the combined spreads away.
_CLEARLY = 3
_FEWEST_VALUES = 5
_ASK = (
    "Give each taxon's share of the whole sample, with --scale fractions or --scale percent. "
    "For a table of all of each sample's taxa, in any unit, use --scale profile."
)


def panel_shares(
    samples: Samples, panel: pd.DataFrame, scale: PanelScale | None = None
) -> tuple[np.ndarray, PanelScale]:
    """Samples by the panel's taxa, as fractions, and the scale that the table was read on."""
    taxa, table = list(panel["feature"]), samples.abundance
    if lacking := [taxon for taxon in taxa if taxon not in table]:
        raise UserError(
            f"The table lacks {len(lacking)} of the panel's {len(taxa)} taxa: "
            f"{listing(lacking, len(taxa))}. Give each under this name, with 0 where it was "
            "measured and not found."
        )
    scale = scale or _scale_of(table, panel)
    if scale == "profile":
        if table.shape[1] == len(taxa):
            raise UserError(f"The table holds only the panel's taxa, so it is no profile. {_ASK}")
        return samples.shares_of(taxa), scale
    totals = table.sum(axis=1)
    if totals.max() > _ROUNDING * _WHOLES[scale]:
        raise UserError(
            f"These are not {scale}: sample {totals.idxmax()} adds up to {totals.max():g}. {_ASK}"
        )
    return table[taxa].to_numpy() / _WHOLES[scale], scale


def holds_profiles(table: pd.DataFrame, panel: pd.DataFrame, scale: PanelScale) -> bool:
    """Whether the rows are whole profiles, which are never empty, rather than a targeted assay."""
    if scale == "profile" or table.shape[1] > max(SIZES):
        return True
    totals = table.sum(axis=1) / _WHOLES[scale]
    return table.shape[1] > len(panel) and bool(totals[totals > 0].median() > 1 / _ROUNDING)


def _scale_of(table: pd.DataFrame, panel: pd.DataFrame) -> PanelScale:
    values = table.to_numpy()
    totals = values.sum(axis=1)
    is_whole = 2 * np.median((values > 0).sum(axis=1)) >= panel["usual_taxa"].iloc[0]
    if is_whole and table.shape[1] > max(SIZES) and totals.max() > 100 * _ROUNDING:
        return "profile"
    if not totals.any():
        return "fractions"
    possible = [name for name, whole in _WHOLES.items() if totals.max() <= _ROUNDING * whole]
    if possible and np.allclose(totals[totals > 0], _WHOLES[possible[0]], rtol=0.005):
        if table.shape[1] == len(panel) and panel["usual_share"].sum() < _MOST_OF_A_SAMPLE:
            raise UserError(f"The panel's taxa add up to the whole, as if renormalised. {_ASK}")
        return possible[0]
    if not possible or (values == np.rint(values)).all():
        raise UserError(f"The table seems to hold counts, without the samples' totals. {_ASK}")
    ratios = (table[panel["feature"]] / panel["usual_share"].to_numpy()).to_numpy()
    if (steps := np.log10(ratios[ratios > 0])).size:
        gap, doubt = np.median(steps), np.hypot(_SAMPLE_SPREAD / np.sqrt(steps.size), _SITE_SPREAD)
        if "fractions" not in possible:
            if abs(gap - 2) < 1.5:
                return "percent"
        elif steps.size >= _FEWEST_VALUES:
            nearer: PanelScale = "fractions" if gap < 1 else "percent"
            if -1 < gap < 3 and 1 + abs(gap - 1) > max(_CLEARLY * doubt, 1.5):
                return nearer
    raise UserError(f"The values do not show whether they are fractions or percent. {_ASK}")
