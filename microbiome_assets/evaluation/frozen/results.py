"""The tables of an external validation. docs/external-validation.md explains their columns."""

from typing import Any

from microbiome_assets.checks.results import Verdict
from microbiome_assets.cohorts.results import CheckedCohort
from microbiome_assets.evaluation.participants.results import Participants, Subgroups
from microbiome_assets.evaluation.results import OtherDiagnoses, Validation
from microbiome_assets.tables import Table

_ESTIMATE: dict[str, Any] = {"metric": str, "value": float, "low": float, "high": float}


class Evaluation(Validation, Verdict, CheckedCohort, OtherDiagnoses, Participants, Subgroups):
    """A frozen model in one cohort, with the tables that a cohort's own validation has too."""

    # These three are of the scores that `predict` gives.
    metrics = Table(**_ESTIMATE)
    calibration = Table(**_ESTIMATE)
    scores = Table(
        sample_id=str,
        person=str,
        diagnosis=str,
        status=str,
        probability=float,
        call=str,
        threshold=float,
        inputs=str,
    )
    # One row. The site is that of a local threshold, and the share of cases is training's.
    evaluated = Table(
        cohort=str, model=str, inputs=str, specificity=float, site=str, case_share=float
    )
    notes = Table(note=str, warning=bool)
