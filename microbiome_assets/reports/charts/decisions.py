"""Whether acting on a model does more good than harm (Vickers and Elkin 2006)."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from microbiome_assets.cohorts.views import EXPOSOME
from microbiome_assets.evaluation.resampling import CROSS_VALIDATION_VARIANCE, Resamples
from microbiome_assets.evaluation.results import Validation
from microbiome_assets.reports import wording
from microbiome_assets.reports.chart import Chart
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.scores import headline, inputs_of, where
from microbiome_assets.tables import AnyTables

EVERYONE, NOBODY = "refer everyone", "refer nobody"
# The thresholds run up to this multiple of the prevalence's odds.
_WIDEST_ODDS, _STEPS = 10, 50
_PER = 1000


def decision_curve(
    predictions: pd.DataFrame, prevalence: float, frozen_share: float | None = None
) -> pd.DataFrame:
    """The net benefit of one model on each of its inputs, by the risk at which one would refer.

    A case-control study has far more cases than a clinic, so probabilities are moved from the
    training samples' share of cases to `prevalence`, and the two classes are weighted to it.
    `gain` is the paired difference from the clinical model. Limits are 95% and hold at all
    thresholds at once, so that a range can be read off them.

    Args:
        frozen_share: For a saved model's scores: the share of cases that it was trained on.
    """
    odds = _odds(prevalence) * np.linspace(0, _WIDEST_ODDS, _STEPS + 1)[1:]
    resamples = Resamples(predictions["group"], predictions["label"].to_numpy(float), seed=0)
    draws = {
        inputs: _net_benefit(
            where(predictions, inputs=inputs), resamples, prevalence, odds, frozen_share
        )
        for inputs in inputs_of(predictions)
    }
    variance = 1 if frozen_share else CROSS_VALIDATION_VARIANCE
    curves = {name: _with_limits("net_benefit", own, variance) for name, own in draws.items()}
    for name in draws.keys() - {EXPOSOME} if EXPOSOME in draws else ():
        curves[name] |= _with_limits("gain", draws[name] - draws[EXPOSOME], variance)
    curves[EVERYONE] = {"net_benefit": prevalence - (1 - prevalence) * odds}
    curves[NOBODY] = {"net_benefit": 0 * odds}
    risks = odds / (1 + odds)
    parts = [pd.DataFrame({"strategy": n, "threshold": risks} | own) for n, own in curves.items()]
    return pd.concat(parts, ignore_index=True)


def decision_curve_chart(
    tables: AnyTables,
    prevalence: float = 0.01,
    findings: bool = True,
    frozen_share: float | None = None,
) -> Chart:
    """The headline model beside the clinical one, and beside referring everyone or nobody.

    Without `findings`, the caption claims no benefit.
    """
    predictions, title = Validation.of(tables).predictions, "Decision curve"
    main = headline(predictions)
    predictions = where(predictions, model=main["model"])
    if predictions["label"].nunique() < 2:
        return Chart("decision_curve", title, "It takes both cases and controls.", {}, None)
    table = decision_curve(predictions, prevalence, frozen_share)
    own = where(table, strategy=main["inputs"])
    keys: dict[str, canvas.Key] = {}
    for inputs in inputs_of(predictions):
        colour, _, style = canvas.inputs_look(inputs)
        keys[inputs] = wording.inputs_name(inputs), {"color": colour, "ls": style}
    keys[EVERYONE] = EVERYONE.capitalize(), {"color": canvas.GREY, "lw": 0.9}
    keys[NOBODY] = NOBODY.capitalize(), {"color": canvas.INK, "lw": 0.9}

    def draw() -> Figure:
        axis = f"Net cases found in {_PER:,} people"
        figure, axes = canvas.plain_plot("Risk at which to refer, %", axis, list(keys.values()))
        x, band = 100 * own["threshold"], canvas.tint(canvas.inputs_look(main["inputs"])[0])
        limits = (_PER * own[f"net_benefit_{end}"] for end in ("low", "high"))
        axes.fill_between(x, *limits, color=band, lw=0)
        for name, (_, look) in keys.items():
            axes.plot(x, _PER * where(table, strategy=name)["net_benefit"], **look)
        axes.set(xlim=(0, x.max()), ylim=(-0.2 * _PER * prevalence, 1.05 * _PER * prevalence))
        return figure

    caption = (
        "Net benefit is the cases found, less the false alarms weighted by the odds of the risk "
        f"at which one would refer. Risks are rescaled to a prevalence of "
        f"{wording.percent(prevalence)}. The band is the 95% interval of the whole curve for "
        f"{wording.inputs_name(main['inputs']).lower()}."
    )
    caption += f" {_reading(own, table)}" if findings else ""
    return Chart("decision_curve", title, caption, {"decision_curve": table}, draw)


def _odds(share: float | pd.Series) -> np.ndarray:
    share_inside = np.clip(np.asarray(share, dtype=float), 1e-12, 1 - 1e-12)
    return share_inside / (1 - share_inside)


def _net_benefit(
    rows: pd.DataFrame,
    resamples: Resamples,
    prevalence: float,
    odds: np.ndarray,
    frozen_share: float | None,
) -> np.ndarray:
    """Resamples by thresholds."""
    folds, repeats = (rows.groupby(by)["label"] for by in (["repeat", "fold"], "repeat"))
    cases, size = (repeats.transform(f) - folds.transform(f) for f in ("sum", "size"))
    trained_on = (cases / size).fillna(frozen_share or rows["label"].mean())
    risk = _odds(rows["probability"]) / _odds(trained_on) * _odds(prevalence)
    # The last column counts everybody.
    referred = risk[:, None] >= np.append(odds, 0)
    subject, rates = resamples.positions(rows["group"]), []
    for status in (1, 0):
        own = (rows["label"] == status).to_numpy()
        counts = np.zeros((resamples.weights.shape[1], referred.shape[1]))
        np.add.at(counts, subject[own], referred[own])
        drawn = resamples.weights @ counts
        rates.append(drawn[:, :-1] / np.maximum(drawn[:, -1:], 1))
    return prevalence * rates[0] - (1 - prevalence) * odds * rates[1]


def _with_limits(name: str, draws: np.ndarray, variance: float) -> dict[str, np.ndarray]:
    spread = draws[1:].std(axis=0)
    furthest = (np.abs(draws[1:] - draws[0]) / np.maximum(spread, 1e-12)).max(axis=1)
    half = np.quantile(furthest, 0.95) * spread * np.sqrt(variance)
    return {name: draws[0], f"{name}_low": draws[0] - half, f"{name}_high": draws[0] + half}


def _reading(own: pd.DataFrame, table: pd.DataFrame) -> str:
    default = np.maximum(where(table, strategy=EVERYONE)["net_benefit"].to_numpy(), 0)
    is_better, rivals = own["net_benefit_low"] > default, "referring everyone or nobody"
    lacking = "There is no clinical model to compare it with. "
    if "gain_low" in own:
        is_better &= own["gain_low"] > 0
        rivals, lacking = f"the clinical model, and than {rivals}", ""
    if not is_better.any():
        return f"{lacking}At no risk is it clearly better than {rivals}."
    runs = own["threshold"][is_better].groupby((~is_better).cumsum())
    longest = max((run for _, run in runs), key=len)
    span = " to ".join(dict.fromkeys(map(wording.percent, longest.iloc[[0, -1]])))
    return f"{lacking}At risks of {span}, it is clearly better than {rivals}."
