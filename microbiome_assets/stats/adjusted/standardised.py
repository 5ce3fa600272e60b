"""A cohort's adjusted effects on the scale that the meta-analysis pools."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from microbiome_assets.cohorts.cohort import Cohort, Records
from microbiome_assets.stats.adjusted.design import covariates_of, design_of
from microbiome_assets.stats.adjusted.linear import guarded_fit
from microbiome_assets.stats.taxon_tables import log_abundance, present_taxa


def with_covariates(cohort: Cohort, records: Records, names: Sequence[str]) -> Cohort:
    """The cohort with its own covariates and these exposures as its only records."""
    covariates = covariates_of(replace(cohort, records=records), names)
    return replace(cohort, records=Records(covariates=covariates))


def adjusted_hedges_g(cohort: Cohort) -> pd.DataFrame:
    """The adjusted difference in log abundance, over the unadjusted spread within the classes.

    That spread keeps the effect comparable with those of cohorts that adjust for something else.
    """
    design = design_of(cohort.label, cohort.samples.groups, cohort.covariates)
    taxa = present_taxa(cohort)
    values, size = design.means @ log_abundance(taxa.to_numpy()), len(design.label)
    spread = np.zeros(values.shape[1])
    if design.is_estimable:
        classes = (values[design.label == side] for side in (0, 1))
        spread = np.sqrt(sum(len(part) * part.var(axis=0) for part in classes) / (size - 2))
    varies = spread > 1e-9
    fit, scale = guarded_fit(values[:, varies], design), (1 - 3 / (4 * size - 9)) / spread[varies]
    effect, error = scale * fit["effect"], scale * (fit["high"] - fit["effect"]) / ndtri(0.975)
    return pd.DataFrame(
        {
            "taxon": taxa.columns[varies].astype(str),
            "cohort": cohort.name,
            "effect": effect,
            "standard_error": np.sqrt(error**2 + effect**2 / (2 * size)),
            "adjusted_for": ", ".join(name for name, used, _ in design.covariates if used),
        }
    )
