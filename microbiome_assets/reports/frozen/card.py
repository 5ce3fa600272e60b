"""A model's card: what it was trained on, for whom, how well it does, and where it fails."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from microbiome_assets.checks.results import Verdict
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.participants.results import UNKNOWN
from microbiome_assets.evaluation.results import CrossCohort, Validation
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.models.saving import verify_model
from microbiome_assets.models.versions import CARD, METRICS, ModelVersions, Version, read_version
from microbiome_assets.reports import wording
from microbiome_assets.reports.charts.participants import level_names, subgroups_among
from microbiome_assets.reports.export import markdown_table, markdown_text
from microbiome_assets.reports.journal.participants import participant_blocks
from microbiome_assets.reports.page import Listing
from microbiome_assets.reports.scores import first, inputs_of, where
from microbiome_assets.reports.sections.left_out_rates import failing_rates
from microbiome_assets.reports.sections.other_cohorts import diagnosis_points
from microbiome_assets.reports.wording import counted, inputs_name, listed, percent
from microbiome_assets.tables import AnyTables

_SHOWN = ["auroc", "sensitivity", "specificity"]
_RATES = _SHOWN[1:]
_MOST_NAMED = 100


@dataclass(frozen=True)
class Training:
    """What a project knows of a model when it publishes it, and a saved model does not.

    Attributes:
        cohorts: A row for each, as the card is to show it.
        tables: Any of the verdict, the left-out means, participants, subgroups and other diagnoses.
    """

    dataset: str = ""
    cohorts: pd.DataFrame = field(default_factory=pd.DataFrame)
    tables: AnyTables = field(default_factory=dict)
    simulated: bool = False


def cohort_table(cohorts: Iterable[Cohort], background: Iterable[Cohort]) -> pd.DataFrame:
    """For `Training`, from cohorts that have their records."""

    def members(cohort: Cohort, ids: pd.Index) -> str:
        return f"{len(ids):,} ({listed(cohort.records.diagnoses[ids].unique())})"

    rows = [
        (one.name, *(members(one, one.samples.ids[one.label == kind]) for kind in (1, 0)))
        for one in cohorts
    ]
    for one in background:
        ids = one.diagnosed.ids.difference(one.samples.ids[one.label == 1])
        rows.append((f"{one.name}, as background", "0", members(one, ids)))
    return pd.DataFrame(rows, columns=["Cohort", "Samples of cases", "Samples of non-cases"])


def version_folder(folder: Path) -> Path:
    """The folder itself, or the current version if it holds a dataset's versions."""
    current = ModelVersions(folder).current()
    return current.folder if current else folder


def card_of(folder: Path | str) -> str:
    """A saved model's card. One that was saved without gets it from what its folder holds."""
    folder = version_folder(Path(folder))
    verify_model(folder)
    if (folder / CARD).is_file():
        return (folder / CARD).read_text("utf-8")
    version = metrics = None
    with suppress(UserError, OSError, ValueError):
        version = read_version(folder)
        metrics = pd.DataFrame(json.loads((folder / METRICS).read_bytes()))
    return model_card(Predictor.load(folder), version, metrics)


def model_card(
    predictor: Predictor,
    version: Version | None = None,
    metrics: pd.DataFrame | None = None,
    training: Training | None = None,
) -> str:
    """The card as Markdown. It says so wherever something is not known.

    Args:
        metrics: The version's: of each left-out cohort, or of its one cohort's cross-validation.
    """
    training = training or Training()
    metrics = (
        Validation.validation_metrics.conformed([]) if metrics is None or metrics.empty else metrics
    )
    metrics = metrics.reindex(columns=["test", *Validation.validation_metrics.columns])
    metrics = metrics.astype(dict.fromkeys(["value", "low", "high"], float))
    name = [markdown_text(training.dataset), f"version {version.number}" if version else ""]
    sections = {
        "What it was trained on": _data(predictor, version, training),
        "For whom": _use(predictor, training.tables),
        "How well": _performance(predictor, metrics, training.tables),
        "Where it fails": _failures(predictor, metrics, training.tables),
    }
    parts = [
        f"# Model card: {', '.join(filter(None, name)) or 'a saved model'}",
        "For research use only. This is not a medical device, and must not be used to diagnose "
        "anyone or to guide their care.",
        "**Simulated data.** It says nothing about real patients." * training.simulated,
        f"Saved on {version.created[:10]}. {markdown_text(version.reason)}" if version else "",
        *(text for title, own in sections.items() for text in (f"## {title}", *own)),
    ]
    return readable("\n\n".join(filter(None, parts)) + "\n")


def readable(markdown: str) -> str:
    """A card is read as plain text too. Without square brackets, these marks make no link."""
    return re.sub(r"\\([()]|:(?= ))|\\.", lambda found: found[1] or found[0], markdown)


def _data(predictor: Predictor, version: Version | None, training: Training) -> Iterator[str]:
    if len(training.cohorts):
        yield markdown_table(training.cohorts)
    else:
        names = f"The cohorts were {listed(version.cohorts, _MOST_NAMED)}. " if version else ""
        yield markdown_text(f"{names}Their sizes and diagnoses were not saved with this model.")
    profiler = listed(predictor.profilers) or "a profiler that the tables did not name"
    rank = f", at the rank of {predictor.settings['rank']}" * bool(predictor.settings["rank"])
    reads = [f"the view {view}" for view in predictor.measured_views if view != MICROBIOME]
    if predictor.genera:
        reads.insert(0, f"{counted(len(predictor.genera), 'taxon', 'taxa')}{rank}, from {profiler}")
    yield markdown_text(f"It reads {', and '.join(reads)}.")
    rows = [
        (
            inputs_name(inputs),
            listed(predictor.variables.get(inputs, []), _MOST_NAMED),
            model.threshold_,
        )
        for inputs, model in predictor.models.items()
    ]
    yield markdown_table(pd.DataFrame(rows, columns=["Inputs", "Variables added", "Threshold"]))


def _use(predictor: Predictor, tables: AnyTables) -> Iterator[str]:
    share = predictor.case_share
    rate = f"training's share of cases, {percent(share)}" if share else "training's share of cases"
    yield (
        "For research on people like those of training, whose samples are processed and profiled "
        f"in the same way. Its probabilities hold at {rate}. In screening, where cases are rare, "
        "the true risk is far lower."
    )
    people = [block for block in participant_blocks(tables, None) if isinstance(block, Listing)]
    known = [(name, f"{low:g} to {high:g}") for name, (low, high) in predictor.ranges.items()]
    known += [(name, listed(values, 10)) for name, values in predictor.categories.items()]
    if people:
        yield markdown_table(people[0].shown)
    elif known:
        yield markdown_table(pd.DataFrame(known, columns=["Variable", "In training"]))


def _performance(predictor: Predictor, metrics: pd.DataFrame, tables: AnyTables) -> Iterator[str]:
    if Verdict.verdict.is_in(tables):
        verdict = Verdict.of(tables)
        yield f"**{wording.plain(verdict.word)}.** {markdown_text(verdict.reason)}"
    if metrics.empty:
        yield "No validation was saved with this model. Test it with `evaluate`."
        return
    is_left_out = metrics["test"].notna().any()
    how = "Each cohort was scored by a model of the others" if is_left_out else "Cross-validated"
    yield (
        f"{how}, with 95% intervals. The threshold was set on training samples for "
        f"{percent(predictor.settings['specificity'])} specificity."
    )
    overall = CrossCohort.held_out_metrics.or_empty(tables) if is_left_out else metrics
    overall = overall[overall["model"].isin(metrics["model"])]
    if len(overall):
        rows = {inputs_name(name): where(overall, inputs=name) for name in inputs_of(overall)}
        yield _scores("Inputs, mean over cohorts" if is_left_out else "Inputs", rows)
    if is_left_out:
        main = where(metrics, inputs=predictor.main_inputs)
        title = f"Left-out cohort, {inputs_name(predictor.main_inputs).lower()}"
        yield _scores(title, {str(name): own for name, own in main.groupby("test")})


def _scores(title: str, rows: Mapping[str, pd.DataFrame]) -> str:
    cells = [
        [
            name,
            *(
                "" if (row := first(own, metric=m)) is None else wording.estimate(row)
                for m in _SHOWN
            ),
        ]
        for name, own in rows.items()
    ]
    return markdown_table(pd.DataFrame(cells, columns=[title, *map(wording.METRICS.get, _SHOWN)]))


def _failures(predictor: Predictor, metrics: pd.DataFrame, tables: AnyTables) -> Iterator[str]:
    target, main = predictor.settings["specificity"], where(metrics, inputs=predictor.main_inputs)
    points = predictor.caveats()
    for name, own in main.groupby("test"):
        rates = own.set_index("metric").reindex(list(wording.METRICS))
        points += [
            f"The threshold gives a {rate} of only {percent(rates['value'][rate])} in {name}."
            for rate in failing_rates(rates, target)
        ]
        if not rates["low"]["auroc"] > 0.5:
            points.append(f"It does not clearly beat chance in {name}.")
    if main["test"].isna().all():
        points.append("It was not tested on another hospital's samples when it was saved.")
    points += _weak_subgroups(subgroups_among(tables))
    others = diagnosis_points(tables, target)
    points += [f"{point.lead} {point.text}" for point in others]
    points += [
        "A threshold seldom carries over to a new site. The threshold command sets one there.",
        "It cannot score another profiler's tables, or transformed or cut-down ones.",
    ]
    yield "\n".join(f"- {markdown_text(point)}" for point in points)
    yield (
        "External cohorts are scored after a version is saved, and so are not in this card. The "
        "dataset's report has them, and `evaluate` tests the model on any labelled samples."
    )


def _weak_subgroups(table: pd.DataFrame) -> Iterator[str]:
    """Each variable's lowest rate, among the levels that are large enough to tell."""
    sure = table[~table["uncertain"] & (table["level"] != UNKNOWN) & table["metric"].isin(_RATES)]
    for (_, rate), own in sure.assign(name=level_names).groupby(["variable", "metric"], sort=False):
        worst, best = own.loc[own["value"].idxmin()], own.loc[own["value"].idxmax()]
        if worst["high"] < best["value"]:
            yield (
                f"Its {rate} is {percent(worst['value'])} ({percent(worst['low'])} to "
                f"{percent(worst['high'])}) for {worst['name']}, against "
                f"{percent(best['value'])} for {best['name']}."
            )
