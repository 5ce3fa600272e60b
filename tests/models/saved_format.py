"""Small models that the first release trained on the simulated demo and saved in format 1.

They stand for the models that users hold, so they are never written again.
"""

from pathlib import Path

from microbiome_assets.cohorts.examples.demo import NEW_SAMPLES, demo_simulation

FOLDER = Path(__file__).with_name("saved_models")
NAMES = ("ensemble", "random_forest", "moco_gcn", "mhtp_rf", "mhtp_bart")
DEMO = Path(__file__).parents[2] / "data" / "demo"
ABUNDANCE, METADATA = DEMO / "new_abundance.tsv", DEMO / "new_metadata.tsv"


def new_samples():
    return demo_simulation(NEW_SAMPLES).cohort.samples
