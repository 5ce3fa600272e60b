"""External validation: a frozen model's metrics in a labelled cohort, and what may be claimed."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from microbiome_assets.checks.design import design_findings
from microbiome_assets.checks.results import Verdict
from microbiome_assets.cohorts.assembly import Assembly
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import Advice, left_out_notes, listing
from microbiome_assets.cohorts.views import comparisons
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.diagnoses import other_diagnoses
from microbiome_assets.evaluation.frozen.calibration import calibration_rows
from microbiome_assets.evaluation.frozen.claims import class_rates, why_rates_only
from microbiome_assets.evaluation.frozen.reading import assembly_of
from microbiome_assets.evaluation.frozen.results import Evaluation
from microbiome_assets.evaluation.frozen.scoring import FrozenScores, score_frozen
from microbiome_assets.evaluation.metrics import paired_differences, summarise
from microbiome_assets.evaluation.participants.subgroups import subgroup_metrics
from microbiome_assets.evaluation.participants.summary import participants
from microbiome_assets.evaluation.participants.traits import traits_of
from microbiome_assets.evaluation.resampling import METRICS
from microbiome_assets.evaluation.results import RATES_ONLY, Validation
from microbiome_assets.evaluation.verdicts import predictions_verdict
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.models.predictor.choosing import IS_UNUSUAL

# A predictor is one model, whatever its class.
_MODEL = "frozen"
_NOTABLE_SHARE = 0.1
_STATUS = {1: "case", 0: "control"}


def evaluate(
    model: Predictor | Path | str, cohort: Cohort | Assembly, *, title: str = "", seed: int = 0
) -> Evaluation:
    """Score a model on labelled samples as `predict` would, without anybody whom it has seen.

    Args:
        model: A predictor, or its folder.
        cohort: An `Assembly` also brings what its checks found.
        title: What a report is to call the model.

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> from microbiome_assets.models.ensemble import Ensemble
    >>> old, new = (simulate_cohort(seed=seed).cohort for seed in (0, 1))
    >>> model = Predictor.of(Ensemble().fit(old.samples.view("microbiome"), old.label), old)
    >>> evaluate(model, new).word
    'signal'
    """
    predictor = model if isinstance(model, Predictor) else Predictor.load(model)
    title = title or ("the model" if model is predictor else f"the model in {model}")
    assembly = assembly_of(cohort)
    whole, advice = assembly.checked(), assembly.advice
    given = whole.scorable
    found = score_frozen(predictor, given, assembly.source["profiler"].iloc[0])
    left_out = assembly.left_out | found.left_out
    tested = given[~given.samples.ids.isin(found.left_out)]
    if not len(tested):
        reasons = left_out_notes(left_out) or ["No sample is a case or a control."]
        raise UserError(f"No case or control is left to score. {' '.join(reasons)}")
    tested = replace(tested, samples=found.samples[found.samples.ids.isin(tested.samples.ids)])
    rows = found.rows.assign(label=found.rows["sample_id"].map(tested.label))
    rows = rows.assign(model=_MODEL, repeat=0, fold=0)
    labelled, others = rows.dropna(subset="label"), rows[rows["label"].isna()]
    validation = _validation(labelled, found, seed)
    widest = rows["inputs"].iloc[-1]
    main = labelled[labelled["inputs"] == widest]

    # The checks of the design need the abundances as the files have them, to see their depth.
    scored = tested.samples.ids
    as_given = given[given.samples.ids.isin(scored)]
    findings = [*assembly.findings, *design_findings(whole[whole.samples.ids.isin(scored)], advice)]
    apart = dict.fromkeys(others["sample_id"], "another diagnosis, which is reported apart")
    checked = replace(assembly, cohort=as_given, findings=findings, left_out=left_out | apart)
    others = others[others["inputs"] == widest].assign(cohort=given.name)
    traits, metrics = traits_of(as_given), validation.validation_metrics
    metrics = metrics[metrics["inputs"] == widest].set_index("metric").reindex(METRICS)
    about = given.name, title, widest, predictor.specificity, predictor.site, predictor.case_share
    own = {
        "metrics": metrics.rename_axis("metric").reset_index(),
        "calibration": calibration_rows(main),
        "scores": _scores(found, given),
        "evaluated": [about],
        "notes": _notes(predictor, found, left_out, main),
    }
    return Evaluation(
        **own,
        **validation,
        **_verdict(validation, as_given, advice),
        **checked.tables(),
        **other_diagnoses({given.name: given}, others),
        **participants(traits),
        **subgroup_metrics(traits, Validation.predictions.conformed(main), seed, False),
    )


def _validation(rows: pd.DataFrame, found: FrozenScores, seed: int) -> Validation:
    """The tables of a validation with one fold, whose intervals are not widened."""
    predictions = Validation.predictions.conformed(rows).reset_index(drop=True)
    tables: dict[str, object] = {name: [] for name in Validation.declared()}
    tables["predictions"] = predictions
    tables["left_out"] = [(name, reason, 1) for name, reason in found.hidden.items()]
    if predictions["label"].nunique() == 2:
        pairs = [
            ((_MODEL, wide), (_MODEL, narrow))
            for wide, narrow in comparisons(set(predictions["inputs"]))
        ]
        tables["validation_metrics"] = summarise(predictions, seed)
        tables["added_value"] = paired_differences(predictions, pairs, seed)
    else:
        tables["validation_metrics"] = class_rates(predictions).assign(model=_MODEL)
    return Validation(**tables)


def _verdict(validation: Validation, cohort: Cohort, advice: Advice) -> Verdict:
    if reason := why_rates_only(validation.predictions):
        return Verdict(verdict=[(RATES_ONLY, reason, "")], signal_tests=[], adjusted_scores=[])
    metrics, predictions = validation.validation_metrics, validation.predictions
    return predictions_verdict(metrics, predictions, cohort, advice)


def _scores(found: FrozenScores, cohort: Cohort) -> pd.DataFrame:
    rows = found.as_predicted.reset_index(drop=True)
    return rows.assign(
        person=rows["group"],
        diagnosis=rows["sample_id"].map(cohort.records.diagnoses).astype("str").fillna(""),
        status=rows["sample_id"].map(cohort.label).map(_STATUS).fillna("other"),
        call=rows["call"].map(_STATUS),
        inputs=rows["scored_by"],
    )


def _notes(
    predictor: Predictor, found: FrozenScores, left_out: dict[str, str], main: pd.DataFrame
) -> list[tuple[str, bool]]:
    warnings = predictor.caveats()
    if found.hidden:
        hidden = listing(found.hidden, len(found.hidden))
        warnings.append(f"Kept from the model, as they give the label away here: {hidden}.")
    counts = main["scored_by"].value_counts()
    used = " and ".join(f"{count:,} from {inputs}" for inputs, count in counts.items())
    notes = [
        *found.notes,
        *left_out_notes(left_out),
        f"Of the cases and controls, it scored {used}.",
    ]
    if strange := int(main[IS_UNUSUAL].sum()):
        remark = f"Unlike any training sample: {strange:,} of {len(main):,}. `predict` says how."
        (warnings if strange >= _NOTABLE_SHARE * len(main) else notes).append(remark)
    return [(note, True) for note in warnings] + [(note, False) for note in notes]
