"""The `demo` dataset: two small simulated cohorts with the same planted taxa and mediator."""

from pathlib import Path

import pandas as pd
import yaml

from microbiome_assets.atomic import write_text
from microbiome_assets.cohorts.simulation import Simulation, simulate_cohort
from microbiome_assets.cohorts.views import VARIABLE_KINDS

DATASET = "demo"
COHORTS = ("north", "south")
NEW_SAMPLES = "new"

# Each part's cases and controls. Its position is its seed.
_SIZES = {"north": (50, 50), "south": (40, 50), NEW_SAMPLES: (3, 3)}
_SETTINGS = {"version": 1, "repeats": 2}
_NOTICE = "# Simulated data: the people and the taxa are made up.\n"


def demo_simulation(name: str) -> Simulation:
    """One of `COHORTS`, or `NEW_SAMPLES`, with the truth behind it.

    >>> demo_simulation("north").mediator
    'inflammation'
    """
    cases, controls = _SIZES[name]
    seed = list(_SIZES).index(name)
    return simulate_cohort(
        cases=cases, controls=controls, taxa=60, effect=2, mediator=True, seed=seed, name=name
    )


def write_demo(data_folder: Path) -> None:
    """Write ``demo/`` in a project's data folder, with a few unlabelled samples for `predict`."""
    folder = Path(data_folder) / DATASET
    write_text(folder / "dataset.yaml", _NOTICE + yaml.safe_dump(_SETTINGS, sort_keys=False))
    for name in COHORTS:
        write_simulation(demo_simulation(name), folder / name)
    new = demo_simulation(NEW_SAMPLES).cohort.samples
    _write_table(new.abundance.T, "taxon", folder / "new_abundance.tsv")
    _write_table(new.variables, "sample_id", folder / "new_metadata.tsv")


def write_simulation(simulation: Simulation, folder: Path) -> None:
    """Write a simulated cohort as the files and manifest of ``data/<dataset>/<cohort>``."""
    samples = simulation.cohort.samples
    metadata = samples.variables
    metadata.insert(0, "status", simulation.cohort.label.map({1: "case", 0: "control"}))
    _write_table(samples.abundance.T, "taxon", folder / "abundance.tsv")
    _write_table(samples.lineages.to_frame("Taxon"), "Feature ID", folder / "taxonomy.tsv")
    _write_table(metadata, "sample_id", folder / "metadata.tsv")
    manifest = {
        "version": 1,
        "simulated": True,
        "abundance": "abundance.tsv",
        "taxonomy": "taxonomy.tsv",
        "metadata": "metadata.tsv",
        "label": {"column": "status", "case": ["case"], "control": ["control"]},
        **{kind.key: list(samples.table(view)) for view, kind in VARIABLE_KINDS.items()},
    }
    truth = [
        f"# Planted mediator: {simulation.mediator or 'none'}\n",
        f"# Planted taxa:{'' if simulation.planted_taxa else ' none'}\n",
        *(f"#   {taxon}\n" for taxon in simulation.planted_taxa),
    ]
    text = yaml.safe_dump(manifest, sort_keys=False, default_flow_style=None, width=100)
    write_text(folder / "cohort.yaml", "".join([_NOTICE, *truth, text]))


def _write_table(table: pd.DataFrame, corner: str, path: Path) -> None:
    text = table.to_csv(sep="\t", index_label=corner, float_format="%.10g", lineterminator="\n")
    write_text(path, text)
