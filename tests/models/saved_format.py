"""Small models trained on the simulated demo, committed so that tests notice a format change.

After a deliberate change, raise `saving.FORMAT_VERSION` and write them again:

    python -m tests.models.saved_format
"""

import json
import shutil
from pathlib import Path

from microbiome_assets.cohorts.examples.demo import NEW_SAMPLES, demo_simulation
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import ALL_VIEWS, BOTH_VIEWS, MICROBIOME
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.models.registry import make_model
from microbiome_assets.models.saving import save_model
from microbiome_assets.models.sharing import shared_fits

FOLDER = Path(__file__).with_name("saved_models")
NAMES = ("ensemble", "random_forest", "moco_gcn", "mhtp_rf", "mhtp_bart")
DEMO = Path(__file__).parents[2] / "data" / "demo"
ABUNDANCE, METADATA = DEMO / "new_abundance.tsv", DEMO / "new_metadata.tsv"


def new_samples():
    return demo_simulation(NEW_SAMPLES).cohort.samples


def main():
    cohort = demo_simulation("north").cohort[range(40)]

    def fit(name, inputs):
        model = make_model(name, Settings())
        if "n_estimators" in model.get_params():
            model.set_params(n_estimators=16)
        return model.fit(cohort.samples.view(inputs), cohort.label)

    with shared_fits():
        models = {name: fit(name, BOTH_VIEWS) for name in NAMES}
        served = {i: fit("ensemble", i) for i in (MICROBIOME, BOTH_VIEWS, ALL_VIEWS)}
    predictor = Predictor.build(served, cohort)
    scores = {name: m.predict_proba(new_samples())[:, 1].tolist() for name, m in models.items()}
    scores["predictor"] = predictor.predict(ABUNDANCE, METADATA)["probability"].tolist()
    shutil.rmtree(FOLDER, ignore_errors=True)
    save_model(models, FOLDER / "estimators")
    predictor.save(FOLDER / "predictor")
    (FOLDER / "scores.json").write_text(json.dumps(scores, indent=1) + "\n")


if __name__ == "__main__":
    main()
