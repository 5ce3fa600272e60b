"""`Predictor`: what it holds, and the steps from new samples' tables to their scores."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from microbiome_assets.checks.new_samples import (
    Screening,
    TrainingSummary,
    screen,
)
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.formats.profiles import Hints
from microbiome_assets.cohorts.new_samples import Table
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import (
    MICROBIOME,
    headline_inputs,
    measured_in,
    views_of,
)
from microbiome_assets.errors import UserError
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.ensemble import Ensemble
from microbiome_assets.models.explanation import COLUMNS, Explainer
from microbiome_assets.models.predictor import building
from microbiome_assets.models.predictor.choosing import FAULT, IS_UNUSUAL, batches, triage
from microbiome_assets.models.predictor.drivers import driver_column, name_drivers
from microbiome_assets.models.predictor.first_format import (
    case_share,
    estimated_training,
    signal_in,
)
from microbiome_assets.models.predictor.reading import read_tables
from microbiome_assets.models.saving import load_model, save_model
from microbiome_assets.models.spelling import taxon_aliases
from microbiome_assets.models.versions import ModelVersions


@dataclass(frozen=True)
class Predictor:
    """A fitted model for each of the inputs, and what new samples are read and checked against.

    Attributes:
        variables: By inputs, the variables that this model adds to the narrower one.
        ranges: The least and greatest training value of each numeric variable.
        categories: The training values of each category.
        genera: Each training taxon's genus, or "".
        fewest_taxa: The least number of taxa that a training sample held.
        training: What the guards compare new samples with.
        with_signal: The inputs that beat chance in validation, or None if that is not known.
        flaw: Why the training cohorts are confounded, if they are.
        aliases: The models' own names for taxa that the readers name otherwise.
        renamings: Those of the training cohorts' `renamings` files.
        case_share: Of the training samples, at which the probabilities hold, if it is known.
        local: The record of a threshold that was set on a site's own controls, or nothing.

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> from microbiome_assets.models.ensemble import Ensemble
    >>> old, new = (simulate_cohort(seed=seed).cohort for seed in (0, 1))
    >>> model = Ensemble().fit(old.samples.view("microbiome"), old.label)
    >>> Predictor.build({"microbiome": model}, old).predict(new.samples.abundance).shape[0]
    100
    """

    models: dict[str, CohortModel]
    explainer: Explainer
    recipes: list[dict[str, Any]]
    variables: dict[str, list[str]]
    ranges: dict[str, list[float]]
    categories: dict[str, list[str]]
    genera: dict[str, str]
    profilers: list[str]
    fewest_taxa: int
    settings: dict[str, Any]
    training: TrainingSummary
    aliases: dict[str, str] = field(default_factory=dict)
    with_signal: list[str] | None = None
    flaw: str = ""
    renamings: dict[str, str] = field(default_factory=dict)
    case_share: float | None = None
    local: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, model: CohortModel, X: Any, y: Any = None) -> Predictor:
        """Wrap a model with the `Cohort`, or the table and labels, that it was fitted on.

        For samples that lack its variables, copies of it are fitted on the narrower inputs.
        """
        cohort = building.training_cohort(model, X, y)
        models, settings = (
            building.with_narrower(model, cohort),
            building.settings_of(model, cohort),
        )
        built = cls.build(models, cohort, cohort.recipes, settings=settings)
        if cohort is X or not cohort.has_taxa:
            return built
        return replace(built, aliases=taxon_aliases(cohort.samples, built.kinds))

    @classmethod
    def build(
        cls,
        models: Mapping[str, CohortModel],
        training: Cohort,
        recipes: Sequence[Mapping[str, Any]] | None = None,
        sources: pd.DataFrame | None = None,
        settings: Settings | None = None,
    ) -> Predictor:
        """Wrap models that were fitted to `training`, by inputs, the first view among them.

        Args:
            recipes: The manifests' `recipes()`. By default, variables come as `training` has them.
            sources: The cohorts' `abundance_source` rows, which name the profiler.
        """
        return cls(**building.fields(models, training, recipes, sources, settings or Settings()))

    @property
    def main_inputs(self) -> str:
        """The inputs of the headline model."""
        return headline_inputs(self.models)

    @property
    def first_view(self) -> str:
        """The view that `abundance` holds."""
        return next(iter(self.models))

    @property
    def measured_views(self) -> list[str]:
        """Those that any of its models takes."""
        views = [view for inputs in self.models for view in measured_in(inputs)]
        return [view for view in [MICROBIOME, *self.training.views] if view in views]

    def serves(self, inputs: str) -> bool:
        """Whether it can score these inputs and, if it is for one site, has a threshold there."""
        if self.local and inputs not in self._local_thresholds:
            return False
        return inputs in self.models or self._wider(inputs) is not None

    def model_for(self, inputs: str) -> CohortModel:
        """The model of inputs that it `serves`, which may be a wider one less some views."""
        if inputs in self.models:
            return self.models[inputs]
        wider = self._wider(inputs)
        assert wider is not None
        model = self.models[wider]
        if isinstance(model, Ensemble):
            model = model.without({*views_of(wider)} - {*views_of(inputs)})
        model = copy(model)
        model.threshold_ = self._local_thresholds.get(inputs, model.threshold_)
        return model

    def _wider(self, inputs: str) -> str | None:
        """Any model can do without a further view, and only an ensemble without its taxa."""
        own = set(views_of(inputs))
        for wider, model in self.models.items():
            spare = {*measured_in(wider)} - (set() if isinstance(model, Ensemble) else {MICROBIOME})
            if own < {*views_of(wider)} <= own | spare:
                return wider
        return None

    @property
    def _local_thresholds(self) -> dict[str, float]:
        return {row["inputs"]: row["threshold"] for row in self.local.get("thresholds", ())}

    @property
    def kinds(self) -> dict[str, str]:
        """Whether each variable in use is a "number" or a "category"."""
        return dict.fromkeys(self.ranges, "number") | dict.fromkeys(self.categories, "category")

    @property
    def specificity(self) -> float:
        """The share of controls that the thresholds are set to clear."""
        return float((self.local or self.settings)["specificity"])

    @property
    def site(self) -> str:
        """Whose controls set the thresholds, or "" if training's did."""
        return str(self.local.get("site", ""))

    def judged(self, with_signal: list[str], flaw: str = "") -> Predictor:
        """The same predictor with the verdict on its validation, which its rows then repeat."""
        return replace(self, with_signal=with_signal, flaw=flaw)

    def save(self, folder: Path | str) -> None:
        save_model(vars(self) | {"training": vars(self.training)}, folder)

    @classmethod
    def load(cls, folder: Path | str) -> Predictor:
        """Open a saved predictor, or the current version in ``results/<dataset>/models``."""
        history = ModelVersions(folder)
        version = history.current()
        if version is None and (reason := history.why_none_is_current()):
            raise UserError(f"{folder} has no current version. {reason}")
        folder = version.folder if version else Path(folder)
        state = load_model(folder)
        try:
            if "training" in state:
                return cls(**state | {"training": TrainingSummary(**state["training"])})
            parts = (state[name] for name in ("models", "explainer", "ranges", "genera"))
            state |= {"with_signal": signal_in(folder), "case_share": case_share(state["models"])}
            return cls(**state, training=estimated_training(*parts))
        except (TypeError, KeyError):
            raise UserError(
                f"{folder} is not a dataset's model. Use a version from results/<dataset>/models, "
                "or save your own with `Predictor.of(model, cohort).save(folder)`."
            ) from None

    def predict(
        self,
        abundance: Table | None = None,
        metadata: Table | None = None,
        taxonomy: Table | None = None,
        *,
        views: Mapping[str, Table] | None = None,
        drivers: int = 5,
        hints: Hints | None = None,
    ) -> pd.DataFrame:
        """Score files or data frames: a row a sample, with remarks on the table in `attrs`.

        Args:
            views: The tables of further views, by name.
            drivers: How many taxa, other features and variables to name for each sample.
        """
        return self.score(*self.read(abundance, metadata, taxonomy, hints, views), drivers=drivers)

    def score(self, samples: Samples, notes: Sequence[str] = (), drivers: int = 5) -> pd.DataFrame:
        """The second half of `predict`: guard and score what `read` gave."""
        return self.assess(samples, notes, drivers).drop(columns=[FAULT, IS_UNUSUAL])

    def assess(self, samples: Samples, notes: Sequence[str] = (), drivers: int = 0) -> pd.DataFrame:
        """The rows of `score`, with the columns `fault` and `is_unusual` for code to act on."""
        screening = screen(samples, self.training)
        table, notes = triage(self, samples, screening), [*notes, *self._caveats(screening)]
        for inputs, rows, chosen in batches(samples, table):
            model = self.model_for(inputs)
            probability = model.predict_proba(chosen)[:, 1]
            table.loc[rows, "probability"] = probability
            table.loc[rows, "call"] = np.where(probability >= model.threshold_, "case", "control")
            table.loc[rows, "threshold"] = model.threshold_
            if drivers:
                effects = self.explainer.explain(model, chosen)
                columns = effects["kind"].map(partial(driver_column, self))
                for column, part in effects.groupby(columns):
                    named = name_drivers(self, part, drivers)
                    table.loc[rows, str(column)] = [named.get(id, "") for id in chosen.ids]
        if remarked := int((table["note"] != "").sum()):
            notes.append(f"{remarked} of {len(table)} samples have a remark in the column 'note'.")
        if not self.training.taxa:
            table = table.drop(columns=["taxa_detected", "driver_taxa"])
        table.attrs["notes"] = notes
        return table

    def explain(
        self,
        abundance: Table | None = None,
        metadata: Table | None = None,
        taxonomy: Table | None = None,
        *,
        views: Mapping[str, Table] | None = None,
    ) -> pd.DataFrame:
        """The drivers of `predict` as numbers: a row for each sample and feature."""
        samples, _ = self.read(abundance, metadata, taxonomy, views=views)
        sets = batches(samples, triage(self, samples, screen(samples, self.training)))
        parts = [self.explainer.explain(self.model_for(i), chosen) for i, _, chosen in sets]
        return pd.concat(parts or [pd.DataFrame(columns=COLUMNS)], ignore_index=True)[COLUMNS]

    def read(
        self,
        abundance: Table | None,
        metadata: Table | None = None,
        taxonomy: Table | None = None,
        hints: Hints | None = None,
        views: Mapping[str, Table] | None = None,
    ) -> tuple[Samples, list[str]]:
        """New samples under the model's names, with notes. Another profiler's are refused."""
        return read_tables(self, abundance, metadata, taxonomy, hints or Hints(), views or {})

    def caveats(self) -> list[str]:
        """What is wrong with the model itself, whatever it scores."""
        notes = [f"The model is confounded. {self.flaw}"] if self.flaw else []
        if not self.flaw and self.with_signal == []:
            notes.append("The model showed no signal in validation. Do not rely on its calls.")
        if self.training.is_estimate and not len(self.training.marks):
            notes.append("This model is too old to recognise its training samples. Retrain it.")
        return notes

    def _caveats(self, screening: Screening) -> list[str]:
        notes = self.caveats()
        if count := screening.in_training.sum():
            notes.append(f"{count:,} of these samples are among the model's training samples.")
        if self.site:
            notes.append(f"The threshold is for {self.site!r}, and holds only there.")
        return notes
