"""The mean gain in AUC from one true mediator, at 50 / 100 samples a group, over 15 simulated data
sets that are each scored on 400 new samples. The benchmark also draws the figure.
"""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib import rc_context

from benchmarks.manual import DOCS
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.models.mhtp import MHTP
from microbiome_assets.models.sharing import shared_fits
from microbiome_assets.parallel import parallel_map
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.stats.basics.auroc import auroc

FIGURE = DOCS / "images" / "mhtp-simulation.png"
TAXA, SIZES, DATA_SETS = 335, (50, 100), 15
EFFECTS, MEDIATED_EFFECTS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0), (0.5, 1.0, 1.5)
FIGURE_MODELS = {"MHTP": {}, "ZIBB + forest": {"engineering": None, "mediators": False}}
MEDIATOR_MODELS = {"with": {}, "without": {"mediators": False}}


def simulate(models: dict[str, dict], effects: tuple[float, ...], **design: int) -> pd.DataFrame:
    """A row for each model, size, effect and data set."""

    def run(case: tuple[int, float, int]) -> list[dict]:
        size, effect, number = case
        truth = {"effect": effect, "population": number, **design}
        train = simulate_cohort(cases=size, controls=size, seed=2 * number, **truth)
        test = simulate_cohort(cases=200, controls=200, seed=2 * number + 1, **truth).cohort
        samples, rows = train.cohort.samples.view("microbiome+exposome"), []
        with shared_fits():
            for name, parameters in models.items():
                model = MHTP(**parameters).fit(samples, train.cohort.label)
                probability = model.predict_proba(test.samples)[:, 1]
                rows.append(
                    {"model": name, "size": size, "effect": effect, "data_set": number}
                    | {"AUC": auroc(test.label, probability)}
                    | {"MSE": np.mean((probability - test.label) ** 2)}
                )
        return rows

    results = parallel_map(run, product(SIZES, effects, range(DATA_SETS)))
    return pd.DataFrame([row for rows in results for row in rows])


def draw(means: pd.DataFrame) -> None:
    colours = dict(zip(FIGURE_MODELS, (canvas.BLUE, canvas.RED), strict=True))
    lines = dict(zip(SIZES, ("--", "-"), strict=True))
    looks = {
        (name, size): {"color": colours[name], "ls": lines[size], "marker": marker}
        for (name, marker), size in product(zip(colours, "o^", strict=True), SIZES)
    }
    keys = [(f"{name}, {size} a group", look) for (name, size), look in looks.items()]
    with rc_context(canvas.STYLE):
        figure = canvas.sheet(canvas.PAGE, 2.9, keys)
        for place, metric in enumerate(("AUC", "MSE")):
            axes = canvas.panel(figure, 0.62 + 3.55 * place, 0.45, 2.85, 2.35)
            canvas.name_axes(axes, "Simulated effect (logits)", metric)
            for key, look in looks.items():
                axes.plot(means.loc[key][metric], **look)
        FIGURE.parent.mkdir(exist_ok=True)
        figure.savefig(FIGURE, dpi=130)


def gains(taxa: int) -> dict[str, object]:
    scores = simulate(MEDIATOR_MODELS, MEDIATED_EFFECTS, taxa=taxa, mediator=True)
    area = scores.groupby(["model", "size", "effect"])["AUC"].mean()
    gain = (area["with"] - area["without"]).map("{:.3f}".format)
    return {"Taxa": taxa, **gain.groupby("effect").agg(" / ".join).add_prefix("Effect ")}


def table() -> pd.DataFrame:
    scores = simulate(FIGURE_MODELS, EFFECTS, taxa=TAXA)
    draw(scores.groupby(["model", "size", "effect"])[["AUC", "MSE"]].mean())
    # The fewer taxa follow the mediator, the less of it they give away.
    return pd.DataFrame([gains(60), gains(TAXA)])
