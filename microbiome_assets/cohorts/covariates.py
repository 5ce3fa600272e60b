"""The one check of the names in the setting `covariates`."""

from collections.abc import Iterable

from microbiome_assets.errors import UserError


def require_covariates(names: Iterable[str], variables: Iterable[str], cohort: str) -> None:
    """Refuse a name that is none of `variables`: the cohort's exposures and own covariates."""
    known = list(dict.fromkeys(variables))
    for name in names:
        if name not in known:
            raise UserError(
                f"The covariate {name!r} is not an exposure of {cohort}, which has "
                f"{', '.join(known) or 'none'}. Correct `covariates` in dataset.yaml, set it for "
                "this cohort under `settings:` in its cohort.yaml, or give the cohort that column "
                "as a covariate (`add --covariates`, or `covariates:` in its cohort.yaml)."
            )
