"""How well a few taxa do, when they are chosen without the samples that they are scored on."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from microbiome_assets.checks.results import Verdict
from microbiome_assets.cohorts.cohort import Cohort, pool
from microbiome_assets.cohorts.people.links import linked
from microbiome_assets.cohorts.results import CohortLinks
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.evaluation.metrics import summarise
from microbiome_assets.evaluation.pooled import MOST_POOLED_FITS
from microbiome_assets.evaluation.predictions import prediction_rows, prediction_table
from microbiome_assets.evaluation.results import DatasetPanel, Panel
from microbiome_assets.evaluation.splits import Fold, id_order, make_folds
from microbiome_assets.models.panel.scoring import final_size, panel_scores
from microbiome_assets.models.panel.selection import choose_panels, possible_sizes
from microbiome_assets.parallel import forked_map


def panel(cohort: Cohort, settings: Settings, verdict: Verdict) -> Panel:
    """A cohort's panels, scored on the folds of its validation.

    Returns:
        panel: The final one, chosen on all samples. It has no rows unless there is a signal.
        panel_metrics: Each metric by size.
        panels: Those of every size, with no rows likewise.

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> from microbiome_assets.evaluation.verdicts import validate
    >>> simulated, settings = simulate_cohort(effect=3), Settings(repeats=1)
    >>> verdict = validate(simulated.cohort, settings, ["ensemble"])
    >>> panel(simulated.cohort, settings, verdict).panel["feature"][0] in simulated.planted_taxa
    True
    """
    return _panel(cohort, make_folds(cohort, settings), settings, verdict)


def dataset_panel(
    cohorts: Sequence[Cohort],
    settings: Settings,
    verdict: Verdict,
    links: CohortLinks | None = None,
) -> DatasetPanel:
    """The same for two or more cohorts, each scored by panels that were chosen without it."""
    pooled = pool(linked(cohorts, links))
    return DatasetPanel.renamed(_panel(pooled, _left_out_folds(pooled), settings, verdict))


def _left_out_folds(pooled: Cohort) -> list[Fold]:
    """Training lacks the tested cohorts, and the duplicates of their samples in the others."""
    rows = id_order(pooled.samples.ids)
    groups = pooled.samples.groups.iloc[rows]
    fit = pd.factorize(pooled.samples.origin, sort=True)[0][rows] % MOST_POOLED_FITS
    return [
        Fold(0, number, rows[~groups.isin(groups[fit == number])], rows[fit == number])
        for number in np.unique(fit)
    ]


def _panel(cohort: Cohort, folds: Sequence[Fold], settings: Settings, verdict: Verdict) -> Panel:
    cohort = Cohort(cohort.name, cohort.samples.view(MICROBIOME), cohort.label)
    sizes = possible_sizes(cohort.samples)

    def choose(rows: np.ndarray) -> dict[int, pd.DataFrame]:
        samples, label = cohort.samples[rows], cohort.label.to_numpy()[rows]
        if not sizes or len(set(label)) < 2:
            return {}
        return choose_panels(samples, label, sizes, settings.specificity, settings.seed)

    def scored(fold: Fold) -> list[dict[str, np.ndarray]]:
        panels, rows = choose(fold.train), []
        origin = cohort.samples.origin.to_numpy()[fold.test]
        # Each tested cohort is a fold of its own, also where one fit leaves several out.
        for place, name in enumerate(np.unique(origin)):
            test, number = cohort[fold.test[origin == name]], fold.number + place * len(folds)
            for size, table in panels.items():
                scores = panel_scores(table, test.samples.shares_of(list(table["feature"])))
                said = expit(scores), scores >= table["threshold"].iloc[0]
                key = str(size), MICROBIOME
                rows.append(prediction_rows(key, fold.repeat, number, test, *said))
        return rows

    by_fold = forked_map(scored, folds, cohort.samples.size)
    predictions = prediction_table(row for rows in by_fold for row in rows)
    metrics = summarise(predictions, settings.seed).rename(columns={"model": "size"})
    final = choose(id_order(cohort.samples.ids)) if verdict.vouches_for(MICROBIOME) else {}
    if not final:
        return Panel(panel=[], panel_metrics=metrics, panels=[])
    recommended = final[final_size(final)]
    every = pd.concat(final.values(), ignore_index=True)
    return Panel(panel=recommended, panel_metrics=metrics, panels=every)
