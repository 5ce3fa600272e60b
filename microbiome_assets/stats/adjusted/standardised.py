"""A cohort's adjusted effects on the scale that the meta-analysis pools."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from microbiome_assets.cohorts.cohort import Cohort, Records
from microbiome_assets.stats.adjusted.design import covariates_of, design_of
from microbiome_assets.stats.adjusted.gaps import fit_where_measured


def with_covariates(cohort: Cohort, records: Records, names: Sequence[str]) -> Cohort:
    """The cohort with its own covariates and these exposures as its only records."""
    covariates = covariates_of(replace(cohort, records=records), names)
    return replace(cohort, records=Records(covariates=covariates))


def adjusted_hedges_g(cohort: Cohort, logs: pd.DataFrame) -> pd.DataFrame:
    """The adjusted difference in each column, over the unadjusted spread within the classes.

    That spread keeps the effect comparable with those of cohorts that adjust for something else.
    """
    design = design_of(cohort.label, cohort.samples.groups, cohort.covariates)
    known = design.means @ logs.notna().to_numpy()
    means = design.means @ logs.fillna(0).to_numpy() / np.where(known > 0, known, np.nan)
    classes = [pd.DataFrame(means[design.label == side], copy=False) for side in (0, 1)]
    squares = sum(part.count() * part.var(ddof=0) for part in classes)
    size = (known > 0).sum(axis=0)
    spread = np.sqrt(np.asarray(squares) / (size - 2).clip(1))
    varies = (spread > 1e-9) & design.is_estimable
    fit, size = fit_where_measured(logs.to_numpy()[:, varies], design), size[varies]
    scale = (1 - 3 / (4 * size - 9)) / spread[varies]
    effect, error = scale * fit["effect"], scale * (fit["high"] - fit["effect"]) / ndtri(0.975)
    return pd.DataFrame(
        {
            "taxon": logs.columns[varies].astype(str),
            "cohort": cohort.name,
            "effect": effect,
            "standard_error": np.sqrt(error**2 + effect**2 / (2 * size)),
            "adjusted_for": ", ".join(name for name, used, _ in design.covariates if used),
        }
    ).dropna()
