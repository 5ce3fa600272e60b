"""A dataset's model with all that it needs to score new samples, wherever it is copied."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from microbiome_assets.checks.new_samples import (
    Screening,
    TrainingSummary,
    refuse_another_profiler,
    screen,
)
from microbiome_assets.checks.new_samples.measurements import is_measured
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats.profiles import UNKNOWN_PROFILER, Hints
from microbiome_assets.cohorts.new_samples import Table, read_new_samples
from microbiome_assets.cohorts.results import renamings_of
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.taxa.lineages import genera_of
from microbiome_assets.cohorts.views import (
    MARKERS,
    MICROBIOME,
    headline_inputs,
    joined,
    measured_in,
    spoken,
    views_of,
)
from microbiome_assets.errors import UserError
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.ensemble import Ensemble
from microbiome_assets.models.explanation import COLUMNS, Explainer
from microbiome_assets.models.first_format import case_share, estimated_training, signal_in
from microbiome_assets.models.labels import cases_and_controls
from microbiome_assets.models.saving import load_model, save_model
from microbiome_assets.models.site_balance import in_foreground
from microbiome_assets.models.spelling import recipes_as_named, taxon_aliases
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
        check_is_fitted(model)
        if isinstance(X, Cohort):
            cohort = X
        elif y is None:
            raise UserError(
                "Give the cohort that the model was fitted on, or its table and labels."
            )
        else:
            samples, (_, label) = Samples.of(X), cases_and_controls(X, y, model.classes_[1])
            cohort = Cohort("training", samples, pd.Series(label, samples.ids))
        own, samples = set(views_of(model.inputs_)), cohort.samples
        first = next(iter(samples.measured_views), MICROBIOME)
        if lacking := (own | {first}) - samples.views.keys():
            raise UserError(f"The samples lack the view {listing(lacking)}. Give the whole cohort.")
        if MICROBIOME in own and not samples.abundance.columns.isin(model.taxa_in_).all():
            raise UserError(
                f"The model was fitted on other taxa ({listing(model.taxa_in_, 2)}) than these "
                f"({listing(samples.abundance, 2)}). Give the table that it was fitted on."
            )
        narrower = [i for i in samples.available_inputs if {first} < {*views_of(i)} < own]
        models = {
            inputs: clone(model).fit(samples.view(inputs), cohort.label)
            for inputs in [first, *narrower]
            if inputs != model.inputs_
        } | {model.inputs_: model}
        parameters = model.get_params()
        settings = Settings(
            rank=cohort.rank,
            seed=parameters.get("random_state") or 0,
            specificity=parameters.get("specificity", Settings().specificity),
        )
        built = cls.build(models, cohort, cohort.recipes, settings=settings)
        return (
            built
            if cohort is X or first != MICROBIOME
            else replace(built, aliases=taxon_aliases(samples, built.kinds))
        )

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
        samples, settings = training.samples, settings or Settings()
        first, label = next(iter(samples.measured_views), MICROBIOME), training.label.to_numpy()
        if first not in models:
            raise UserError(f"Give a model of '{first}' too, or use `Predictor.of`.")
        served = {inputs: models[inputs] for inputs in _served(models, first)}
        used = {v for i, model in served.items() for v in views_of(i) if v not in model.left_out_}
        samples = samples.view(joined(first, *used, *samples.variable_tables))
        variables, seen = {}, set(training.samples.measured_views)
        widest = {joined(*(v for v in views_of(i) if v not in seen)): i for i in served}
        for inputs, model in ((i, served[i]) for added, i in widest.items() if added):
            added = [view for view in views_of(inputs) if view not in seen]
            names = [name for view in added for name in samples.table(view)]
            variables[inputs] = [name for name in names if name not in model.left_out_]
            seen.update(added)
        table = samples.variables[[name for names in variables.values() for name in names]]
        categories = {
            name: sorted(column.dropna().unique())
            for name, column in table.items()
            if not pd.api.types.is_numeric_dtype(column)
        }
        recipes = recipes_as_named(samples) if recipes is None else recipes
        explainer = Explainer().fit(samples, served[first], label)
        return cls(
            models=served,
            explainer=explainer,
            training=TrainingSummary.of(samples, label, explainer.reach),
            recipes=[dict(recipe) for recipe in recipes],
            variables=variables,
            ranges={
                name: [float(column.min()), float(column.max())]
                for name, column in table.items()
                if name not in categories
            },
            categories=categories,
            genera=genera_of(samples.lineages),
            case_share=float(label[in_foreground(samples.origin, label)].mean()),
            renamings={} if sources is None else renamings_of(sources),
            profilers=[]
            if sources is None
            else sorted(set(sources["profiler"]) - {UNKNOWN_PROFILER}),
            fewest_taxa=int((samples.abundance.to_numpy() > 0).sum(axis=1).min()),
            settings={name: getattr(settings, name) for name in ("seed", "specificity", "rank")},
        )

    @property
    def main_inputs(self) -> str:
        """The inputs of the headline model."""
        return headline_inputs(self.models)

    @property
    def first_view(self) -> str:
        """The view that every sample must have, which `abundance` holds."""
        return next(iter(self.models))

    def model_for(self, inputs: str) -> CohortModel:
        """The model of these inputs, which may be a wider one less some further views."""
        if inputs in self.models:
            return self.models[inputs]
        own = set(views_of(inputs))
        wider = next(
            i
            for i in self.models
            if own < {*views_of(i)} and own >= {*views_of(i)} - {*measured_in(i)}
        )
        model = self.models[wider]
        return model.without({*views_of(wider)} - own) if isinstance(model, Ensemble) else model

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
        screening = screen(samples, self.training)
        table, notes = self._triage(samples, screening), [*notes, *self._caveats(screening)]
        for inputs, rows, chosen in self._batches(samples, table):
            model = self.model_for(inputs)
            probability = model.predict_proba(chosen)[:, 1]
            table.loc[rows, "probability"] = probability
            table.loc[rows, "call"] = np.where(probability >= model.threshold_, "case", "control")
            table.loc[rows, "threshold"] = model.threshold_
            if drivers:
                effects = self.explainer.explain(model, chosen)
                for column, part in effects.groupby(effects["kind"].map(self._driver_column)):
                    named = self._name_drivers(part, drivers)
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
        batches = self._batches(samples, self._triage(samples, screen(samples, self.training)))
        parts = [self.explainer.explain(self.model_for(i), chosen) for i, _, chosen in batches]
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
        # The readers take a frame's first column for the ids, where its index has none.
        if (
            isinstance(abundance, pd.DataFrame)
            and isinstance(abundance.index, pd.RangeIndex)
            and abundance.iloc[:, :1].select_dtypes(float).size
        ):
            raise UserError("The abundance table has no ids. Index it by sample id.")
        abundance, views = self._tables(abundance, views or {})
        # As in training, no variable is a taxon where one table holds both, used or not.
        hints = replace(hints or Hints(), variables=tuple(r["column"] for r in self.recipes))
        hints = replace(hints, renamings=(*self.renamings.items(), *hints.renamings))
        samples, source = read_new_samples(
            abundance,
            metadata,
            taxonomy,
            [recipe for recipe in self.recipes if recipe["name"] in self.kinds],
            self.settings["rank"],
            kinds=self.kinds,
            measured=[name for name, x in self.training.measurements.items() if is_measured(x)],
            known_taxa=[*self.genera, *self.aliases],
            hints=hints,
            views=views,
            view_scales={name: one.scale_ for name, one in self.training.views.items()},
            view_features={name: one.features_ for name, one in self.training.views.items()},
        )
        if self.aliases:
            samples = samples.with_tables(
                {MICROBIOME: samples.abundance.rename(columns=self.aliases)}
            )
        notes = [source["notes"]] if source["notes"] else []
        if self.genera:
            refuse_another_profiler(samples, source["profiler"], self.profilers, self.genera)
            listed = samples.abundance.columns.isin(list(self.genera)).sum()
            notes.append(
                f"The table lists {listed:,} of the model's {len(self.genera):,} taxa"
                + ("." if listed == len(self.genera) else "; the others count as zero.")
            )
        notes += self.view_notes(samples)
        absent = pd.Index([*self.kinds]).difference(samples.variables.columns, sort=False).tolist()
        if metadata is None and self.kinds:
            model = (
                "a model without variables" if self.training.views else "the microbiome-only model"
            )
            notes.append(f"Without metadata, {model} is used.")
        elif metadata is not None and not self.kinds:
            notes.append("This model uses no variables, so the metadata changes nothing.")
        elif metadata is not None:
            if absent:
                notes.append(f"The metadata has no column for {listing(absent, 30)}.")
            if source["without_metadata"]:
                notes.append(f"The metadata has no row for {listing(source['without_metadata'])}.")
        return samples, notes

    def view_notes(self, samples: Samples) -> list[str]:
        """How much of each of the model's further views these samples bring."""
        notes = []
        for name, summary in self.training.views.items():
            listed = samples.table(name).columns.isin(summary.features_).sum()
            notes.append(
                f"The table of {name} lists {listed:,} of the model's "
                f"{len(summary.features_):,} features."
                if name in samples.views
                else f"Without --view {name}=FILE, the samples are scored from their other views."
            )
        return notes

    def _tables(
        self, abundance: Table | None, views: Mapping[str, Table]
    ) -> tuple[Table | None, dict[str, Table]]:
        """The taxa and the further views. A model without taxa takes `abundance` as its first."""
        first, known = self.first_view, list(self.training.views)
        if unknown := [name for name in views if name not in known]:
            others = f"It has {listing(known, 30)}." if known else "Leave --view out."
            raise UserError(f"The model uses no view {listing(unknown)}. {others}")
        if first == MICROBIOME and abundance is not None:
            return abundance, dict(views)
        if (abundance is None) == (first not in views):
            option = "--abundance" + f" or --view {first}=FILE" * (first != MICROBIOME)
            raise UserError(f"Give the table of {spoken([first])} once, with {option}.")
        return None, {first: views[first] if abundance is None else abundance, **views}

    def _triage(self, samples: Samples, screening: Screening) -> pd.DataFrame:
        """The result's rows before scoring: each sample's coverage, model and remarks."""
        coverage, detected = screening.coverage, screening.detected
        names = list(self.kinds)
        served = [view for view in screening.views if any(view in views_of(i) for i in self.models)]
        records = samples.variables.reindex(columns=names).to_numpy(dtype=object)
        rows = []
        for at, (count, record) in enumerate(zip(detected, records, strict=True)):
            given = {n: v for n, v in zip(names, record, strict=True) if pd.notna(v)}
            has = [view for view in served if screening.views[view][at]]
            inputs, missing, notes = self._choose_model(given, has)
            if lacking := [view for view in served if view not in has]:
                notes.append(f"Scored without {', '.join(lacking)}, of which it has too little.")
            fault = "" if measured_in(inputs) or not lacking else "too little of it is measured"
            if fault := fault or screening.faults[at] or self._unknown_result(given, samples):
                inputs, missing, notes = "", [], [f"Not scored: {fault}."]
            elif 2 * count < self.fewest_taxa:
                notes.append(f"Only {count} taxa; training samples had {self.fewest_taxa} or more.")
            if screening.in_training[at]:
                notes.insert(0, "This is a training sample, so its score is no test of the model.")
            if inputs and (doubt := self._doubt(inputs)):
                notes.insert(0, doubt)
            rows.append((inputs, ", ".join(missing), " ".join(notes)))
        models, imputed, remarks = zip(*rows, strict=True)
        scores = {"probability": np.nan, "call": "", "threshold": np.nan, "inputs": models}
        columns = map(self._driver_column, ["taxon", *self.training.views, "exposure"])
        drivers = {**dict.fromkeys(columns, ""), "imputed_variables": imputed}
        checks = {"coverage": coverage, "taxa_detected": detected}
        return pd.DataFrame(
            {"sample_id": samples.ids, **scores, **checks, **drivers, "note": remarks}
        )

    def _doubt(self, inputs: str) -> str:
        """Why no score from these inputs should be believed, or ""."""
        if self.flaw:
            return "The model is confounded, so this score may not be about the disease."
        if self.with_signal is None or inputs in self.with_signal:
            return ""
        # Not every set of further views is validated, so it may stand on those within it.
        own = set(views_of(inputs))
        within = [i for i in self.with_signal if measured_in(i) and own > {*views_of(i)}]
        if not (within and own & self.training.views.keys()):
            return "The model showed no signal in validation, so this score may be chance."
        return ""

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

    def _unknown_result(self, given: dict[str, Any], samples: Samples) -> str:
        """A test result in other words than training's would silently count as none."""
        for name in samples.table(MARKERS):
            known = self.categories.get(name)
            if known and name in given and given[name] not in known:
                return f"{name} = {given[name]!r} is none of training's {listing(known)}"
        return ""

    def _choose_model(
        self, given: dict[str, Any], has: list[str]
    ) -> tuple[str, list[str], list[str]]:
        """The widest model of whose own variables a sample has half, its gaps, and remarks."""
        inputs, used, needed = joined(*dict.fromkeys([self.first_view, *has])), [], []
        for wider, names in self.variables.items():
            needed += names
            if names and 2 * sum(name in given for name in names) >= len(names):
                inputs, used = wider, list(needed)
        lacking = set(measured_in(inputs)) - {MICROBIOME, *has}
        inputs = joined(*(view for view in views_of(inputs) if view not in lacking))
        notes = [
            f"Training saw nothing like {name} = {given[name]!r}."
            for name in used
            if name in given and self._is_strange(name, given[name])
        ]
        if unused := [name for name in given if name not in used]:
            notes.append(f"Too few variables are given to use {listing(unused)}.")
        return inputs, [name for name in used if name not in given], notes

    def _is_strange(self, name: str, value: Any) -> bool:
        """A new category, or a number so far out that its unit or coding may differ."""
        if name in self.categories:
            return value not in self.categories[name]
        low, high = self.ranges[name]
        return low < high and not 2 * low - high < value < 2 * high - low

    def _batches(
        self, samples: Samples, table: pd.DataFrame
    ) -> list[tuple[str, np.ndarray, Samples]]:
        masks = {
            inputs: (table["inputs"] == inputs).to_numpy() for inputs in table["inputs"].unique()
        }
        return [(i, rows, samples[rows].view(i)) for i, rows in masks.items() if i]

    def _driver_column(self, kind: str) -> str:
        if kind in self.training.views:
            return "driver_features"
        return "driver_taxa" if kind == "taxon" else "driver_variables"

    def _name_drivers(self, effects: pd.DataFrame, most: int) -> dict[str, str]:
        phrases: dict[str, list[str]] = {}
        for id, name, kind, value, typical, log_odds in effects.itertuples(index=False):
            if kind == "taxon":
                genus = self.genera[name]
                name = name if genus in name else f"{name} [{genus}]"
                state = "high" if value > typical else "low" if value else "absent"
            elif kind in self.training.views:
                name = f"{name} [{kind}]" if len(self.training.views) > 1 else name
                state = "high" if value > typical else "low"
            else:
                state = f"= {value}" if isinstance(value, str) else f"= {value:g}"
            if abs(log_odds) >= 0.005:
                phrases.setdefault(id, []).append(f"{name} {state} ({log_odds:+.2f})")
        return {id: "; ".join(found[:most]) for id, found in phrases.items()}


def _served(available: Collection[str], first: str) -> list[str]:
    """The inputs to score with, from the first view alone to the widest.

    Variables alone are used only where no model joins them to it.
    """
    views = {inputs: set(views_of(inputs)) for inputs in available}
    served = [
        inputs
        for inputs, own in views.items()
        if first in own or not any(own < other for other in views.values())
    ]
    return sorted(served, key=lambda inputs: len(views[inputs] - {first}))
