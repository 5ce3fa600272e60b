"""A dataset's model with all that it needs to score new samples, wherever it is copied."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from microbiome_assets.checks.new_samples import MIN_COVERAGE, refuse_another_profiler
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats.profiles import UNKNOWN_PROFILER, Hints
from microbiome_assets.cohorts.new_samples import Table, read_new_samples
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.taxa.lineages import genera_of
from microbiome_assets.cohorts.views import ALL_VIEWS, BOTH_VIEWS, MARKERS, MICROBIOME
from microbiome_assets.errors import UserError
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.explanation import COLUMNS, Explainer
from microbiome_assets.models.saving import load_model, save_model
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

    @classmethod
    def build(
        cls,
        models: Mapping[str, CohortModel],
        training: Cohort,
        recipes: Sequence[Mapping[str, Any]] | None = None,
        sources: pd.DataFrame | None = None,
        settings: Settings | None = None,
    ) -> Predictor:
        """Wrap models that were fitted to `training`, by inputs. "microbiome" must be among them.

        Args:
            recipes: The manifests' `recipes()`. By default, variables come as `training` has them.
            sources: The cohorts' `abundance_source` rows, which name the profiler.
        """
        if MICROBIOME not in models:
            raise UserError(f"A predictor needs a model of the inputs '{MICROBIOME}'.")
        samples = training.samples
        served = {i: models[i] for i in (MICROBIOME, BOTH_VIEWS, ALL_VIEWS) if i in models}
        variables = {
            inputs: [name for name in table if name not in served[inputs].left_out_]
            for inputs, table in (
                (BOTH_VIEWS, samples.exposures),
                (ALL_VIEWS, samples.table(MARKERS)),
            )
            if inputs in served
        }
        used = [name for names in variables.values() for name in names]
        table = pd.concat([samples.exposures, samples.table(MARKERS)], axis=1)[used]
        categories = {
            name: sorted(column.dropna().unique())
            for name, column in table.items()
            if not pd.api.types.is_numeric_dtype(column)
        }
        recipes = _recipes_as_named(samples) if recipes is None else recipes
        return cls(
            models=served,
            explainer=Explainer().fit(samples, served[MICROBIOME]),
            recipes=[dict(recipe) for recipe in recipes],
            variables=variables,
            ranges={
                name: [float(column.min()), float(column.max())]
                for name, column in table.items()
                if name not in categories
            },
            categories=categories,
            genera=genera_of(samples.lineages),
            profilers=[]
            if sources is None
            else sorted(set(sources["profiler"]) - {UNKNOWN_PROFILER}),
            fewest_taxa=int((samples.abundance.to_numpy() > 0).sum(axis=1).min()),
            settings=(settings or Settings.model_validate({})).model_dump(mode="json"),
        )

    @property
    def main_inputs(self) -> str:
        """The inputs of the headline model."""
        return BOTH_VIEWS if BOTH_VIEWS in self.models else MICROBIOME

    @property
    def kinds(self) -> dict[str, str]:
        """Whether each variable in use is a "number" or a "category"."""
        return dict.fromkeys(self.ranges, "number") | dict.fromkeys(self.categories, "category")

    def save(self, folder: Path | str) -> None:
        save_model(vars(self), folder)

    @classmethod
    def load(cls, folder: Path | str) -> Predictor:
        """Open a saved predictor, or the current version in ``results/<dataset>/models``."""
        version = ModelVersions(folder).current()
        state = load_model(version.folder if version else folder)
        if not isinstance(state, dict) or state.keys() != {field.name for field in fields(cls)}:
            raise UserError(
                f"{folder} is not a dataset's model. Use a version from results/<dataset>/models, "
                "or open a single estimator with microbiome_assets.models.saving.load_model."
            )
        return cls(**state)

    def predict(
        self,
        abundance: Table,
        metadata: Table | None = None,
        taxonomy: Table | None = None,
        *,
        drivers: int = 5,
        hints: Hints | None = None,
    ) -> pd.DataFrame:
        """Score files or data frames: a row a sample, with remarks on the table in `attrs`.

        Args:
            drivers: How many taxa, and how many variables, to name for each sample.
        """
        samples, notes = self._read(abundance, metadata, taxonomy, hints)
        table = self._triage(samples)
        for inputs, rows, chosen in self._batches(samples, table):
            model = self.models[inputs]
            probability = model.predict_proba(chosen)[:, 1]
            table.loc[rows, "probability"] = probability
            table.loc[rows, "call"] = np.where(probability >= model.threshold_, "case", "control")
            table.loc[rows, "threshold"] = model.threshold_
            if drivers:
                effects = self.explainer.explain(model, chosen)
                is_taxon = effects["kind"] == "taxon"
                for column, part in (("driver_taxa", is_taxon), ("driver_variables", ~is_taxon)):
                    named = self._name_drivers(effects[part], drivers)
                    table.loc[rows, column] = [named.get(id, "") for id in chosen.ids]
        if remarked := int((table["note"] != "").sum()):
            notes.append(f"{remarked} of {len(table)} samples have a remark in the column 'note'.")
        table.attrs["notes"] = notes
        return table

    def explain(
        self, abundance: Table, metadata: Table | None = None, taxonomy: Table | None = None
    ) -> pd.DataFrame:
        """The drivers of `predict` as numbers: a row for each sample and feature."""
        samples, _ = self._read(abundance, metadata, taxonomy, None)
        batches = self._batches(samples, self._triage(samples))
        parts = [self.explainer.explain(self.models[i], chosen) for i, _, chosen in batches]
        return pd.concat(parts, ignore_index=True)[COLUMNS]

    def _read(
        self, abundance: Table, metadata: Table | None, taxonomy: Table | None, hints: Hints | None
    ) -> tuple[Samples, list[str]]:
        # As in training, no variable is a taxon where one table holds both, used or not.
        hints = replace(hints or Hints(), variables=tuple(r["column"] for r in self.recipes))
        samples, source = read_new_samples(
            abundance,
            metadata,
            taxonomy,
            [recipe for recipe in self.recipes if recipe["name"] in self.kinds],
            self.settings["rank"],
            kinds=self.kinds,
            known_taxa=self.genera,
            hints=hints,
        )
        refuse_another_profiler(samples, source["profiler"], self.profilers, self.genera)
        listed = samples.abundance.columns.isin(list(self.genera)).sum()
        notes = [source["notes"]] if source["notes"] else []
        notes.append(
            f"The table lists {listed:,} of the model's {len(self.genera):,} taxa"
            + ("." if listed == len(self.genera) else "; the others count as zero.")
        )
        absent = [
            n for n in self.kinds if n not in samples.exposures and n not in samples.table(MARKERS)
        ]
        if metadata is None and self.kinds:
            notes.append("Without metadata, the microbiome-only model is used.")
        elif metadata is not None and not self.kinds:
            notes.append("This model uses no variables, so the metadata changes nothing.")
        elif metadata is not None:
            if absent:
                notes.append(f"The metadata has no column for {listing(absent, 30)}.")
            if source["without_metadata"]:
                notes.append(f"The metadata has no row for {listing(source['without_metadata'])}.")
        return samples, notes

    def _triage(self, samples: Samples) -> pd.DataFrame:
        """The result's rows before scoring: each sample's coverage, model and remarks."""
        known = samples.shares_of(list(self.genera))
        coverage, detected = known.sum(axis=1).clip(max=1).round(4), (known > 0).sum(axis=1)
        variables = pd.concat([samples.exposures, samples.table(MARKERS)], axis=1)
        names = list(self.kinds)
        records = variables.reindex(columns=names).to_numpy(dtype=object)
        rows = []
        for share, count, record in zip(coverage, detected, records, strict=True):
            given = {n: v for n, v in zip(names, record, strict=True) if pd.notna(v)}
            inputs, missing, notes = self._choose_model(given)
            if share < MIN_COVERAGE:
                inputs, missing = "", []
                notes = [f"Not scored: the model knows the taxa of {share:.0%} of this sample."]
            elif 2 * count < self.fewest_taxa:
                notes.append(f"Only {count} taxa; training samples had {self.fewest_taxa} or more.")
            rows.append((inputs, ", ".join(missing), " ".join(notes)))
        models, imputed, remarks = zip(*rows, strict=True)
        scores = {"probability": np.nan, "call": "", "threshold": np.nan, "inputs": models}
        drivers = {"driver_taxa": "", "driver_variables": "", "imputed_variables": imputed}
        checks = {"coverage": coverage, "taxa_detected": detected}
        return pd.DataFrame(
            {"sample_id": samples.ids, **scores, **checks, **drivers, "note": remarks}
        )

    def _choose_model(self, given: dict[str, Any]) -> tuple[str, list[str], list[str]]:
        """The widest model of whose own variables a sample has half, its gaps, and remarks."""
        inputs, used, needed = MICROBIOME, [], []
        for wider, names in self.variables.items():
            needed += names
            if names and 2 * sum(name in given for name in names) >= len(names):
                inputs, used = wider, list(needed)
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
        masks = {inputs: (table["inputs"] == inputs).to_numpy() for inputs in self.models}
        return [(i, rows, samples[rows].view(i)) for i, rows in masks.items() if rows.any()]

    def _name_drivers(self, effects: pd.DataFrame, most: int) -> dict[str, str]:
        phrases: dict[str, list[str]] = {}
        for id, name, kind, value, typical, log_odds in effects.itertuples(index=False):
            if kind == "taxon":
                genus = self.genera[name]
                name = name if genus in name else f"{name} [{genus}]"
                state = "high" if value > typical else "low" if value else "absent"
            else:
                state = f"= {value}" if isinstance(value, str) else f"= {value:g}"
            if abs(log_odds) >= 0.005:
                phrases.setdefault(id, []).append(f"{name} {state} ({log_odds:+.2f})")
        return {id: "; ".join(found[:most]) for id, found in phrases.items()}


def _recipes_as_named(samples: Samples) -> list[dict[str, Any]]:
    from microbiome_assets.cohorts.manifest import Manifest

    label = {"column": "(label)", "case": ["case"], "control": ["control"]}
    names = {"exposures": list(samples.exposures), "markers": list(samples.table(MARKERS))}
    return Manifest.model_validate(
        {"version": 1, "abundance": "abundance.tsv", "label": label, **names}
    ).recipes()
