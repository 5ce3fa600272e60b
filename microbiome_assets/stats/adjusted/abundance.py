"""Each feature's adjusted effect, with a second test for its presence."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import View
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import COMPOSITIONAL, MICROBIOME, TRANSFORMED
from microbiome_assets.stats.adjusted.design import Design, covariates_of, design_of
from microbiome_assets.stats.adjusted.gaps import fit_where_measured
from microbiome_assets.stats.adjusted.linear import guarded_fit
from microbiome_assets.stats.adjusted.logs import comparable_amounts, floored_logs
from microbiome_assets.stats.basics.multiple_testing import bh
from microbiome_assets.stats.between_views.features import usable_views
from microbiome_assets.stats.results import AdjustedAbundance

_COMPOSITIONAL = ("counts", "fractions", "percent", COMPOSITIONAL)
# A rarer feature can hardly be significant, and would only weaken the others' correction.
_FEWEST_CARRIERS = 5


def adjusted_abundance(cohort: Cohort, settings: Settings | None = None) -> AdjustedAbundance:
    """A linear model of each taxon's log2 abundance, on the label and the covariates.

    These are the cohort's own, and the exposures that the settings name. A further view is tested
    in the samples that have it, and has a false discovery rate of its own.

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> result = adjusted_abundance(simulate_cohort().cohort, Settings(covariates=("age",)))
    >>> result.adjusted_for, bool(result.adjusted_abundance.q[0] < 0.05)
    (['age'], True)
    """
    settings = settings or Settings()
    covariates = covariates_of(cohort, settings.covariates)
    design = design_of(cohort.label, cohort.samples.groups, covariates)
    # Taxa are parts of a whole, whatever their unit.
    taxa = View(cohort.samples.abundance, "fractions")
    by_view = {MICROBIOME: adjusted_effects(taxa, design, settings.seed)} if cohort.has_taxa else {}
    for name, view in usable_views(cohort).items():
        own, rows = cohort[view.present], view.present
        among = design_of(own.label, own.samples.groups, covariates[rows])
        by_view[name] = adjusted_effects(own.samples.views[name], among, settings.seed)
    tables = [
        table.rename_axis("taxon").reset_index().assign(view=name)
        for name, table in by_view.items()
    ]
    effects = pd.concat(
        tables or [AdjustedAbundance.adjusted_abundance.conformed([])], ignore_index=True
    )
    columns = [
        *AdjustedAbundance.adjusted_abundance.columns,
        *["view"] * bool(cohort.samples.further_views),
    ]
    cases, controls = design.label.sum(), (1 - design.label).sum()
    return AdjustedAbundance(
        adjusted_abundance=effects.reindex(columns=columns),
        adjusted_covariates=design.covariates,
        adjusted_design=[(design.means.nnz, cases, controls, len(design.pairs), design.label_left)],
    )


def adjusted_effects(view: View, design: Design, seed: int = 0) -> pd.DataFrame:
    """The tests of any view's features, by name, smallest p first.

    Counts and shares are compared with a reference of unchanged features, and other amounts as
    they are, both in log2. A table with negative values is taken as transformed already.
    A cell that was not measured is left out of the first test, and is an absence in the second.
    """
    found = view.table.to_numpy().any(axis=0)
    features = view.table if found.all() else view.table.loc[:, found]
    values = features.to_numpy(dtype=float)
    is_transformed, gaps = view.scale == TRANSFORMED or bool((values < 0).any()), np.isnan(values)
    if not is_transformed and view.scale in _COMPOSITIONAL:
        values = comparable_amounts(np.nan_to_num(values) if gaps.any() else values, design, seed)
        values[gaps] = np.nan
    present = ((values != 0) | is_transformed) & ~gaps
    fewest = min(_FEWEST_CARRIERS, len(design.label) / 2)
    tested = ((design.means > 0) @ present).sum(axis=0) >= fewest
    values, presence = values[:, tested], design.means @ present[:, tested]
    table = fit_where_measured(values if is_transformed else floored_logs(values), design)
    table["q"] = bh(table["p"])
    sometimes_absent = np.flatnonzero((presence < 1 - 1e-9).sum(axis=0) >= fewest)
    second = guarded_fit(presence[:, sometimes_absent], design).set_axis(sometimes_absent)
    second["q"] = bh(second["p"])
    table = table.join(second.add_prefix("presence_"))
    return table.set_axis(features.columns[tested]).sort_values("p", kind="stable")
