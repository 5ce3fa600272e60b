"""The MHTP paper's simulations: its Figure 2, and what a true mediator adds. All data is simulated.

Each data set has its own taxa, and its models are scored on 400 new samples of that population.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import rc_context

from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.models.mhtp import MHTP
from microbiome_assets.models.sharing import shared_fits
from microbiome_assets.parallel import parallel_map
from microbiome_assets.reports import canvas
from microbiome_assets.reports.export import markdown_table
from microbiome_assets.stats.auroc import auroc

FIGURE = Path(__file__).parents[1] / "docs" / "images" / "mhtp-simulation.png"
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
                    | {"found": train.mediator in model.covariates_}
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


def report_gain(taxa: int) -> None:
    scores = simulate(MEDIATOR_MODELS, MEDIATED_EFFECTS, taxa=taxa, mediator=True)
    paired = scores.set_index(["model", "size", "effect", "data_set"]).sort_index()
    gain = paired.loc["with", "AUC"] - paired.loc["without", "AUC"]
    cells = {"without": paired.loc["without", "AUC"], "with": paired.loc["with", "AUC"]}
    cells |= {"gain": gain, "mediator kept": paired.loc["with", "found"]}
    table = pd.DataFrame(cells).groupby(["size", "effect"]).mean()
    table.insert(3, "standard error", gain.groupby(["size", "effect"]).sem())
    print(f"\n{markdown_table(table.reset_index())}\nMean gain, {taxa} taxa: {gain.mean():.3f}")


def main() -> None:
    scores = simulate(FIGURE_MODELS, EFFECTS, taxa=TAXA)
    means = scores.groupby(["model", "size", "effect"])[["AUC", "MSE"]].mean()
    draw(means)
    wide = means.rename_axis(columns="metric").stack().unstack("effect")
    print(markdown_table(wide.rename(columns=str).reset_index()))
    # The fewer taxa follow the mediator, the less of it they give away.
    for taxa in (TAXA, 60):
        report_gain(taxa)


if __name__ == "__main__":
    main()
