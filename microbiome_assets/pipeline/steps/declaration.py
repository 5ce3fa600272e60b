"""What an asset is before Dagster sees it: a function, and the assets that it reads.

The plan needs the graph without paying for Dagster's import, so it is declared with this.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pandas as pd

    from microbiome_assets.cohorts.findings import Finding

Scope = Literal["cohort", "dataset"]


@dataclass(frozen=True)
class Result:
    """An asset's tables (the main one first), its key numbers, and what its checks found.

    `published` lists what it put elsewhere for users. Deleting that outdates the result.
    """

    tables: dict[str, pd.DataFrame]
    numbers: Mapping[str, Any] = field(default_factory=dict)
    findings: Sequence[Finding] = ()
    published: Sequence[Path] = ()


Compute = Callable[[Any], Result]


@dataclass(frozen=True)
class Step:
    """One asset.

    Attributes:
        needs: Assets that must be current first. With none, it reads the user's files.
        uses: Assets that it also reads, where they happen to be current.
        when: `deep` steps run on request. An `optional` one is tried, and blocks nothing.
        checks: Names of the checks that it reports.
    """

    compute: Compute
    scope: Scope
    stage: str
    needs: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    when: Literal["always", "deep", "optional"] = "always"
    checks: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.compute.__name__

    @property
    def description(self) -> str:
        return inspect.getdoc(self.compute) or ""

    @property
    def is_report(self) -> bool:
        return self.stage == "reports"


def step(scope: Scope, stage: str, *needs: Step, **options: Any) -> Callable[[Compute], Step]:
    return lambda compute: Step(compute, scope, stage, tuple(n.name for n in needs), **options)
