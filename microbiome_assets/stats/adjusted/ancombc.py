"""ANCOM-BC (Lin and Peddada 2020) from scikit-bio, on the linear model's design."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.stats.adjusted.design import covariates_of, design_of
from microbiome_assets.stats.adjusted.logs import floored_logs
from microbiome_assets.stats.basics.multiple_testing import bh
from microbiome_assets.stats.inputs.taxa import present_taxa
from microbiome_assets.stats.results import MethodAgreement

# The R package's default.
_MIN_PREVALENCE = 0.1
# Its estimate of the bias is a mixture of three kinds of taxa, fitted by their quartiles.
_FEWEST_TAXA = 8


def ancombc(cohort: Cohort, settings: Settings | None = None) -> pd.DataFrame:
    """Each common taxon's bias-corrected log2 fold change, smallest p first."""
    # Imported here, because scikit-bio imports torch.
    from skbio.stats import composition

    covariates = covariates_of(cohort, settings.covariates if settings else ())
    design = design_of(cohort.label, cohort.samples.groups, covariates)
    taxa = present_taxa(cohort, _MIN_PREVALENCE)
    logs = design.means @ floored_logs(taxa.to_numpy())
    varies = np.ptp(logs, axis=0) > 1e-9
    if not design.is_estimable or varies.sum() < _FEWEST_TAXA:
        return MethodAgreement.ancombc.conformed([])
    terms = pd.DataFrame(design.basis[:, 1:]).add_prefix("covariate_").assign(case=design.label)
    table = pd.DataFrame(np.exp2(logs[:, varies]), columns=taxa.columns[varies])
    with np.errstate(invalid="ignore"):  # One kind of taxa in its mixture may turn out empty.
        fitted = composition.ancombc(table, terms, " + ".join(terms)).result.xs("case", level=1)
    effect, margin = fitted["Log(FC)"] / np.log(2), ndtri(0.975) * fitted["SE"] / np.log(2)
    p = fitted["pvalue"]
    rows = {"effect": effect, "low": effect - margin, "high": effect + margin, "p": p, "q": bh(p)}
    return pd.DataFrame(rows).sort_values("p", kind="stable").rename_axis("taxon").reset_index()
