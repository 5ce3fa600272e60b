"""How much MOCO-GCN depends on the density of its graphs."""

from collections.abc import Iterable

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.metrics import summarise
from microbiome_assets.evaluation.results import GraphSensitivity
from microbiome_assets.evaluation.splits import make_folds
from microbiome_assets.evaluation.validation import cross_validate
from microbiome_assets.models.registry import make_model


def graph_sensitivity(
    cohort: Cohort, settings: Settings, edges: Iterable[int] = range(2, 11)
) -> GraphSensitivity:
    """Validate MOCO-GCN with each number of edges a node, on the folds of `validate`.

    This is Figure 4C of Zhang et al. (2024). It describes; choosing k from it would be tuning on
    the test folds.

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> tables = graph_sensitivity(simulate_cohort().cohort, Settings(repeats=1), edges=[2, 8])
    >>> list(tables.graph_sensitivity.columns)
    ['k', 'metric', 'value', 'low', 'high']
    """
    inputs = cohort.samples.main_inputs
    models = {(str(k), inputs): make_model("moco_gcn", settings).set_params(k=k) for k in edges}
    predictions = cross_validate(cohort, models, make_folds(cohort, settings))
    table = summarise(predictions, settings.seed).rename(columns={"model": "k"})
    return GraphSensitivity(graph_sensitivity=table)
