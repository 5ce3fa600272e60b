"""Fitting models on the cohorts of a dataset together."""

from collections.abc import Sequence

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.people.links import linked
from microbiome_assets.cohorts.results import CohortLinks
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.background import non_cases, pool_with
from microbiome_assets.evaluation.predictions import Models, fit_models
from microbiome_assets.evaluation.splits import id_order
from microbiome_assets.evaluation.validation import make_models
from microbiome_assets.models.registry import HEADLINE_MODEL

# With more cohorts than this, each pooled model leaves several out, so time grows in proportion
# to the samples and not to their square.
MOST_POOLED_FITS = 12


def train_pooled(
    cohorts: Sequence[Cohort],
    settings: Settings,
    links: CohortLinks | None = None,
    background: Sequence[Cohort] = (),
) -> Models:
    """The ensemble fitted on all cohorts, for each of the inputs that they share."""
    return fit_named(pool_with(*as_pooled(cohorts, background, links)), settings, [HEADLINE_MODEL])


def as_pooled(
    cohorts: Sequence[Cohort], background: Sequence[Cohort], links: CohortLinks | None
) -> tuple[list[Cohort], list[Cohort]]:
    """Both with groups that hold across cohorts, and the background as non-cases."""
    names = {cohort.name for cohort in cohorts}
    everyone = linked([*cohorts, *background], links)
    own = [cohort for cohort in everyone if cohort.name in names]
    return own, [non_cases(cohort) for cohort in everyone if cohort.name not in names]


def fit_named(training: Cohort, settings: Settings, names: Sequence[str]) -> Models:
    models = make_models(training.samples, settings, names)
    return fit_models(models, training[id_order(training.samples.ids)])
