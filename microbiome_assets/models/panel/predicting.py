"""Scoring new samples with a panel's table."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from microbiome_assets.cohorts.formats.profiles import Hints
from microbiome_assets.cohorts.new_samples import Table, read_new_samples
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.errors import UserError
from microbiome_assets.models.panel.measurements import PanelScale, holds_profiles, panel_shares
from microbiome_assets.models.panel.scoring import final_size, panel_scores

_NUMBERS = ["size", "weight", "floor", "intercept", "threshold", "usual_share", "usual_taxa"]
_NONE_FOUND = "None of the panel's taxa was detected. The score holds only if the assay worked."


def read_panels(path: Path) -> pd.DataFrame:
    """The CSV that `show` or a report gives, or a copy of the asset's folder in ``results``."""
    if path.is_dir():
        stored = sorted(path.glob("*/*panels.parquet"), key=lambda file: file.stat().st_mtime)
        if not stored:
            raise UserError(
                f"{path} holds no panel. Copy the folder results/DATASET/dataset_panel, or save "
                "the table with `microbiome-assets show dataset_panel DATASET > panel.csv`."
            )
        path = stored[-1]
    try:
        is_stored = path.suffix == ".parquet"
        table = pd.read_parquet(path) if is_stored else pd.read_csv(path, dtype={"feature": str})
        numbers = table[_NUMBERS].astype(float)
        if not np.isfinite(numbers).all(axis=None) or (numbers["floor"] <= 0).any():
            raise ValueError("a number is missing")
        # An export puts an apostrophe before a name that a spreadsheet would run.
        return numbers.assign(feature=table["feature"].str.replace(r"^'(?=[=+@-])", "", regex=True))
    except (OSError, ValueError, KeyError) as error:
        raise UserError(
            f"{path} is not a panel's table, with the columns feature, {', '.join(_NUMBERS)}. "
            "Save it again with `microbiome-assets show`."
        ) from error


def panel_of_size(panels: pd.DataFrame, size: int | None = None) -> pd.DataFrame:
    """One of a table's panels: by default the final one."""
    sizes = sorted(set(panels["size"].astype(int)))
    if not sizes:
        raise UserError("No panel is recommended, since the verdict is not 'signal'.")
    size = size or final_size(sizes)
    if size not in sizes:
        raise UserError(f"There is no panel of {size} taxa. Choose from: {str(sizes)[1:-1]}.")
    panel = panels[panels["size"] == size]
    if not len(panel) == panel["feature"].nunique() == size:
        raise UserError(f"The panel of {size} taxa has {len(panel)} rows. Save it again, whole.")
    return panel


def predict_with_panel(
    panel: pd.DataFrame,
    abundance: Table,
    scale: PanelScale | None = None,
    hints: Hints | None = None,
) -> pd.DataFrame:
    """A row a sample, with remarks on the table in `attrs`. Only the panel's taxa are needed.

    Args:
        scale: What the table holds. By default it is told from the values, or refused.
    """
    samples, _ = read_new_samples(abundance, known_taxa=list(panel["feature"]), hints=hints)
    shares, scale = panel_shares(samples, panel, scale)
    scores, threshold = panel_scores(panel, shares), panel["threshold"].iloc[0]
    is_empty = ~samples.has(MICROBIOME)
    # In a targeted assay, finding nothing is a result, which the panel was validated on too.
    is_failed = is_empty & holds_profiles(samples.abundance, panel, scale)
    scores = np.where(is_failed, np.nan, scores)
    notes = np.select(
        [is_failed, ~shares.any(axis=1)], ["Not scored: the profile is empty.", _NONE_FOUND], ""
    )
    table = pd.DataFrame(
        {
            "sample_id": samples.ids,
            "probability": expit(scores),
            "call": np.select([is_failed, scores >= threshold], ["", "case"], "control"),
            "threshold": np.where(is_failed, np.nan, expit(threshold)),
            "score": scores.round(9),
            "score_threshold": threshold,
            "taxa_detected": (shares > 0).sum(axis=1),
            "note": notes,
        }
    )
    table.attrs["notes"] = [
        "The table was read as whole profiles, each divided by its total."
        if scale == "profile"
        else f"The table was read as {scale} of the whole sample, and not renormalised."
    ]
    return table
