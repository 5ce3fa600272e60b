"""`cohort.yaml` and `dataset.yaml`. Imports no table library, so that `status` starts at once."""

import difflib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import unquote, urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import VARIABLE_KINDS, ViewScale, check_view_name
from microbiome_assets.cohorts.yaml_files import read_yaml
from microbiome_assets.errors import UserError

MANIFEST_NAME = "cohort.yaml"
SETTINGS_NAME = "dataset.yaml"
# The keys that list variables.
VARIABLE_KEYS = (*(kind.key for kind in VARIABLE_KINDS.values()), "covariates", "subgroups")
# Those that give a column a role, all that name columns, and those that `recipes` reads.
ROLE_KEYS = ("sample", "subject", "depth", "batch", "age", "consequences")
COLUMN_KEYS = ("label", "filter", *ROLE_KEYS, *VARIABLE_KEYS)
RECIPE_KEYS = ("missing", "decimal", *(kind.key for kind in VARIABLE_KINDS.values()))
FILE_KEYS = ("abundance", "views", "taxonomy", "renamings", "metadata", "subcohorts")

Model = TypeVar("Model", bound=BaseModel)


def _as_list(value: Any) -> Any:
    return [] if value is None else value if isinstance(value, list | tuple) else [value]


Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(_as_list)]
DecimalMark = Literal["point", "comma"]
Orientation = Literal["rows", "columns"]
# What a cohort is for: to learn from, only to be scored, or to give more non-cases.
Role = Literal["train", "external", "background"]
TRAIN: Role = "train"
EXTERNAL: Role = "external"
BACKGROUND: Role = "background"
ROLES = (TRAIN, EXTERNAL, BACKGROUND)


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True
    )


class Source(_Section):
    """One file, by its path from the cohort's folder, or by URL and checksum."""

    path: Text | None = None
    url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = None
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")] | None = None
    sheet: Text | None = None
    id: Text | None = None
    id_prefix: Text | None = None
    samples_in: Orientation | None = None
    missing_as_zero: bool = False
    scale: ViewScale | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"url" if "://" in value else "path": value}
        return value

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.path is None) == (self.url is None):
            raise ValueError("give either `path` or `url`")
        if self.url and not self.sha256:
            raise ValueError("a `url` needs the file's `sha256`")
        if self.name in ("", "..") or "\0" in self.name or len(self.name.encode()) > 255:
            raise ValueError("it must end in a file's name")
        return self

    @property
    def name(self) -> str:
        """The file's name, without any folder."""
        location = self.path or unquote(urlsplit(self.url or "").path)
        return PurePosixPath(location.replace("\\", "/")).name


Sources = Annotated[list[Source], BeforeValidator(_as_list)]


class Label(_Section):
    column: Text
    case: Texts = []
    control: Texts = []


class Variable(_Section):
    """A predictor, a covariate or a subgroup, and how to make it from a metadata column."""

    name: Text
    column: Text
    recode: dict[str, str | None] = {}
    above: float | None = None
    type: Literal["number", "category"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        value = {"name": value} if isinstance(value, str) else value
        if isinstance(value, dict):
            return {"name": value.get("column"), "column": value.get("name"), **value}
        return value


Variables = Annotated[list[Variable], BeforeValidator(_as_list)]


class IdColumns(_Section):
    """Sample ids that stand in some columns of a file, counted from 1, below its first row."""

    file: Source
    columns: Annotated[list[Annotated[int, Field(ge=1)]], BeforeValidator(_as_list)] = [1]


class Subcohorts(_Section):
    matched: IdColumns | list[Text]
    unmatched: IdColumns | list[Text]


class Manifest(_Section):
    """A cohort's files, label and variables. docs/manifest.md describes each key."""

    version: Literal[1]
    citation: str | None = None
    simulated: bool = False
    role: Role = TRAIN
    ena: Annotated[str, Field(pattern=r"^(PRJ[A-Z]{2}|[EDS]RP)[0-9]+$")] | None = None
    ena_metadata: bool | None = None
    abundance: Sources = []
    views: dict[str, Annotated[Sources, Field(min_length=1)]] = {}
    holds_taxa: bool = False
    profiler: Text | None = None
    taxonomy: Source | None = None
    renamings: Source | None = None
    metadata: Sources = []
    label: Label
    diagnoses: dict[str, Text] = {}
    filter: dict[str, Texts] = {}
    sample: Text | None = None
    subject: Text | None = None
    exposures: Variables = []
    markers: Variables = []
    covariates: Variables = []
    subgroups: Variables = []
    missing: Texts = []
    decimal: DecimalMark | None = None
    depth: Text | None = None
    batch: Texts = []
    age: Text | None = None
    consequences: Texts = []
    subcohorts: Subcohorts | None = None
    settings: dict[str, Any] = {}

    @field_validator("settings")
    @classmethod
    def _valid_settings(cls, value: dict[str, Any]) -> dict[str, Any]:
        return Settings.model_validate(value).model_dump(exclude_unset=True)

    @field_validator("views")
    @classmethod
    def _valid_views(cls, views: dict[str, list[Source]]) -> dict[str, list[Source]]:
        for name in views:
            try:
                check_view_name(name)
            except UserError as error:
                raise ValueError(str(error).rstrip(".")) from None
        if len({name.casefold() for name in views}) < len(views):
            raise ValueError("two names differ only in their case")
        return views

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.ena and (self.ena_metadata or not (self.abundance or self.views)):
            raise ValueError("give `abundance` and `metadata` files, or an `ena` accession")
        if any(source.scale for source in self.abundance):
            raise ValueError("only a file under `views` can have a `scale`")
        for name in ("case", "control"):
            if self.role == TRAIN and not getattr(self.label, name):
                raise ValueError(f"`label.{name}` is missing")
        predictors = [v for kind in VARIABLE_KINDS.values() for v in getattr(self, kind.key)]
        uses = {"a predictor": predictors, "a covariate": self.covariates}
        for use, variables in (uses | {"a subgroup": self.subgroups}).items():
            names = [variable.name for variable in variables]
            for variable in variables:
                if names.count(variable.name) > 1:
                    raise ValueError(f"the variable {variable.name!r} is listed twice")
                if use in uses and variable.column.casefold() == self.label.column.casefold():
                    raise ValueError(f"{variable.column!r} is the label, so it cannot be {use}")
                if variable.name == "sample_id":
                    raise ValueError(f"'sample_id' cannot be {use}")
        return self

    @property
    def is_of_taxa(self) -> bool:
        """Whether it says, or implies, that the abundance table holds taxa."""
        return bool(self.holds_taxa or self.taxonomy or self.renamings)

    @property
    def uses_ena_metadata(self) -> bool:
        """Whether the study's run table and sample attributes are part of the metadata."""
        if self.ena_metadata is not None:
            return self.ena_metadata
        return bool(self.ena) and not (self.metadata and self.abundance)

    def sources(self, keys: Iterable[str] = FILE_KEYS) -> list[Source]:
        """The files that some keys name."""
        values = [
            value for key in keys if key in FILE_KEYS for value in _as_list(getattr(self, key))
        ]
        views = [view for value in values if isinstance(value, dict) for view in value.values()]
        values += [source for view in views for source in view]
        lists = [ids for value in values if isinstance(value, Subcohorts) for _, ids in value]
        id_files = [ids.file for ids in lists if isinstance(ids, IdColumns)]
        return [value for value in values if isinstance(value, Source)] + id_files

    def roles(self) -> dict[str, str]:
        """By metadata column, the key that gives it a role, or else the scale of its view."""
        kinds = VARIABLE_KINDS.values()
        predictors = {v.column: kind.scale for kind in kinds for v in getattr(self, kind.key)}
        stated = {column: key for key in ROLE_KEYS for column in _as_list(getattr(self, key))}
        return predictors | stated | {self.label.column: "label"}

    def columns(self) -> list[str]:
        """Every metadata column that the manifest names."""
        listed = [variable.column for key in VARIABLE_KEYS for variable in getattr(self, key)]
        return [*self.roles(), *self.filter, *listed]

    def recipes(self) -> list[dict[str, Any]]:
        """How each variable is made, as JSON that a saved model carries to new metadata."""
        reading = {"missing": self.missing, "decimal": self.decimal}
        return [
            {"role": kind.role, **variable.model_dump(), **reading}
            for kind in VARIABLE_KINDS.values()
            for variable in getattr(self, kind.key)
        ]


def has_views(manifest: Manifest) -> bool:
    return bool(manifest.views)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_NAME
    return validated(Manifest, read_yaml(path), str(path))


def read_settings(dataset_folder: Path, manifest: Manifest | None = None) -> Settings:
    """The dataset's settings, overridden by those in a cohort's manifest."""
    path = dataset_folder / SETTINGS_NAME
    settings = validated(Settings, read_yaml(path) if path.exists() else {}, str(path))
    return settings.model_copy(update=manifest.settings) if manifest else settings


def validated(model: type[Model], content: dict[str, Any], name: str) -> Model:
    """Build `model`, or say in plain words what is wrong with the content of `name`."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        problems = dict.fromkeys(_explain(dict(problem)) for problem in error.errors()[:4])
        raise UserError(f"{name}: {'; '.join(problems)}.") from None


def _explain(problem: dict[str, Any]) -> str:
    where = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        models: list[type[BaseModel]] = [Manifest, Source, Label, Variable, Settings]
        known = {key for model in models for key in model.model_fields} - {problem["loc"][-1]}
        close = difflib.get_close_matches(str(problem["loc"][-1]).lower(), known, 1)
        return f"{where!r} is not a known key" + (f" (is it `{close[0]}`?)" if close else "")
    if problem["type"] == "missing":
        return f"`{where}` is missing"
    if problem["input"] is None:
        return f"`{where}` is empty"
    if where == "ena" and isinstance(problem["input"], str):
        return f"{problem['input']!r} is not a study's accession, such as PRJEB6070 or ERP005534"
    message = problem["msg"].removeprefix("Value error, ")
    return f"`{where}`: {message}" if where else message
