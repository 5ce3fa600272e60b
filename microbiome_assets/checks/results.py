"""The tables of a verdict. docs/checks.md explains their columns."""

from typing import Any

from microbiome_assets.cohorts.views import VARIABLE_KINDS, measured_in
from microbiome_assets.tables import Table, Tables

SIGNAL, NO_SIGNAL, CONFOUNDED = "signal", "no_signal", "confounded"


class Verdict(Tables):
    # The remark, on single cohorts of a dataset, also ends the reason.
    verdict = Table(verdict=str, reason=str, remark=str)
    signal_tests = Table(inputs=str, auroc=float, p=float, level=float, signal=bool)
    adjusted_scores = Table(
        column=str,
        role=str,
        label_p=float,
        profile_p=float,
        value=float,
        low=float,
        high=float,
        p=float,
        outcome=str,
        inputs=str,
    )

    @property
    def word(self) -> str:
        return str(self.verdict["verdict"].iloc[0])

    @property
    def reason(self) -> str:
        return str(self.verdict["reason"].iloc[0])

    @property
    def inputs_with_signal(self) -> list[str]:
        return list(self.signal_tests["inputs"][self.signal_tests["signal"]])

    def vouches_for(self, view: str) -> bool:
        """Whether there is a signal, and not only in other measured views than this one."""
        alone = [inputs for inputs in self.inputs_with_signal if measured_in(inputs) == [inputs]]
        return self.word == SIGNAL and (view in VARIABLE_KINDS or view in alone or not alone)

    def summary(self) -> dict[str, Any]:
        return {"verdict": self.word, "reason": self.reason}


class PooledCohorts(Tables):
    # The reason says why a cohort is left out, or why its taxa are summed to `rank`.
    pooled_cohorts = Table(cohort=str, pooled=bool, reason=str, taxa_differ=bool, rank=str)

    @property
    def rank(self) -> str | None:
        """None if the cohorts are pooled on their taxa as they are."""
        return str(self.pooled_cohorts["rank"].iloc[0]) or None

    @property
    def names(self) -> list[str]:
        return list(self.pooled_cohorts["cohort"][self.pooled_cohorts["pooled"]])

    def summary(self) -> dict[str, Any]:
        return {"pooled": len(self.names), "left out": len(self.pooled_cohorts) - len(self.names)}


class PooledBackground(Tables):
    pooled_background = Table(cohort=str, samples=int, pooled=bool, reason=str)

    @property
    def names(self) -> list[str]:
        return list(self.pooled_background["cohort"][self.pooled_background["pooled"]])

    def summary(self) -> dict[str, Any]:
        return {"pooled": len(self.names), "left out": (~self.pooled_background["pooled"]).sum()}
