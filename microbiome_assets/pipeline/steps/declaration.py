"""What an asset is before Dagster sees it: a function whose parameters are all that it reads.

The plan needs the graph without paying for Dagster's import, so it is declared with this.
A parameter is named after one of these:

- An upstream asset, for its tables, or a part that one `offers`. A dataset's step gets a cohort's
  asset as a mapping by cohort, and may write its name in the plural. It gets the training
  cohorts, or with `external_` or `background_` before the name those of that role.
- `settings` or `manifest`, which hold only the keys that the step lists. `files` opens those keys'
  files.
- `key`, the cohort's or the dataset's.
- `versions`, the dataset's model versions.
- `earlier`, the step's own last result, if only upstream results have changed since.
"""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, get_args

from microbiome_assets.cohorts.manifest import ROLES, TRAIN, Manifest, Role
from microbiome_assets.source_code import code_digest
from microbiome_assets.tables import Tables

Scope = Literal["cohort", "dataset"]
Kind = TypeVar("Kind", bound=Tables)


@dataclass(frozen=True)
class Result(Generic[Kind]):
    """What a step returns if it makes more than tables.

    Attributes:
        parts: Objects to store beside them, under the names that `storage.parts` knows.
        published: What it put elsewhere for users. Deleting that outdates the result.
    """

    tables: Kind
    parts: Mapping[str, Any] = field(default_factory=dict)
    published: Sequence[Path] = ()


@dataclass(frozen=True, eq=False)
class ByCohort(Mapping[str, Any]):
    """One result of each cohort of a dataset, read from disk whenever it is asked for.

    Attributes:
        contents: A digest of each.
    """

    loaders: Mapping[str, Callable[[], Any]]
    contents: Mapping[str, str]

    def __getitem__(self, cohort: str) -> Any:
        return self.loaders[cohort]()

    def __iter__(self) -> Iterator[str]:
        return iter(self.loaders)

    def __len__(self) -> int:
        return len(self.loaders)


@dataclass(frozen=True, eq=False)
class Step:
    """One asset.

    Attributes:
        settings: The settings that it reads.
        manifest: The keys of the manifest that it reads, with the files that they name.
        replies: The kept replies of ENA and MGnify that it reads, and fetches if it must.
        offers: Its parts and tables that a later step can take alone, and so ignore the rest.
        when: A `deep` step runs on request, and later steps get None while it is not current.
        can_skip: Whether the setting `skip` may name it, as it may any deep step.
        of_taxa: Whether its tables are empty for a cohort without taxa.
        roles: The cohorts that it is made for or, for a dataset, whose manifests it gets.
        needed_by: The cohorts that need it. For the others, later steps get None.
        tried_for: Further cohorts for which it is tried, without blocking anything.
        checks: Names of the checks that it reports.
    """

    compute: Callable[..., Any]
    scope: Scope
    stage: str
    settings: Sequence[str] = ()
    manifest: Sequence[str] = ()
    replies: Sequence[str] = ()
    offers: Sequence[str] = ()
    when: Literal["always", "deep"] = "always"
    can_skip: bool = False
    of_taxa: bool = False
    roles: Sequence[Role] = (TRAIN,)
    needed_by: Callable[[Manifest], bool] | None = None
    tried_for: Callable[[Manifest], bool] | None = None
    checks: Sequence[str] = ()

    @property
    def name(self) -> str:
        return self.compute.__name__

    @property
    def description(self) -> str:
        return inspect.getdoc(self.compute) or ""

    @cached_property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.compute).parameters)

    @property
    def kind(self) -> type[Tables]:
        """The type of its tables."""
        returned = self.compute.__annotations__["return"]
        return (get_args(returned) or [returned])[0]

    @cached_property
    def code(self) -> str:
        """A digest of its module without the other steps, and of all that this imports."""
        source = Path(self.compute.__code__.co_filename).read_text("utf-8")
        blocks = re.split(r"^(?=@step\(|def _)", source, flags=re.MULTILINE)
        own = [b for b in blocks if not b.startswith("@step") or f"\ndef {self.name}(" in b]
        return code_digest("".join(own))

    def result(self, arguments: Mapping[str, Any]) -> Result[Any]:
        is_idle = self.of_taxa and not arguments["cohort"].has_taxa
        returned = self.kind.empty() if is_idle else self.compute(**arguments)
        return returned if isinstance(returned, Result) else Result(returned)

    def serves(self, manifest: Manifest) -> bool:
        return manifest.role in (ROLES if self.stage == "raw" else self.roles)

    def forget_code(self) -> None:
        vars(self).pop("code", None)


def step(scope: Scope, stage: str, **options: Any) -> Callable[[Callable[..., Any]], Step]:
    return lambda compute: Step(compute, scope, stage, **options)
