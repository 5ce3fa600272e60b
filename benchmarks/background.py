"""The `crc` ensemble on its ten left-out cohorts, and on the patients of `other-diseases`, from the
microbiome and the exposome.
"""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from benchmarks.cohorts import example
from microbiome_assets.cohorts.cohort import Cohort, pool
from microbiome_assets.cohorts.examples.public import EXAMPLES
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import BOTH_VIEWS
from microbiome_assets.evaluation.background import non_cases
from microbiome_assets.evaluation.cross_cohort import cross_cohort
from microbiome_assets.evaluation.diagnoses import other_predictions
from microbiome_assets.evaluation.pooled import train_pooled


def by_disease(studies: Sequence[Cohort]) -> list[Cohort]:
    """Left out together, the studies of one diagnosis stand for a disease that was never seen."""
    alike = defaultdict(list)
    for study in studies:
        alike["+".join(sorted(set(study.records.diagnoses) - {"control"}))].append(non_cases(study))
    return [pool(members, name) for name, members in alike.items()]


def table() -> pd.DataFrame:
    crc, studies = ([example(key) for key in EXAMPLES[name]] for name in ("crc", "other-diseases"))
    patients = {id for study in studies if study.others for id in study.others.ids}
    rows = []
    for title, background in {
        "External": [],
        "Background, left out by study": studies,
        "Background, left out by disease": by_disease(studies),
    }.items():
        across = cross_cohort(crc, lambda _: {}, Settings(), background=background)
        calls = across.held_out_other_predictions
        if not background:
            models, training = train_pooled(crc, Settings()), pool(crc)
            calls = pd.concat(other_predictions(models, training, one.others) for one in studies)
        calls = calls[calls["sample_id"].str.rpartition("/")[2].isin(patients)]
        scores = across.held_out_metrics.set_index(["model", "inputs", "metric"])["value"]
        rates = [scores["ensemble", BOTH_VIEWS, m] for m in ("auroc", "sensitivity", "specificity")]
        rates.append(calls["call"][calls["inputs"] == BOTH_VIEWS].mean())
        rows.append([title, *map("{:.3f}".format, rates)])
    columns = ["The other studies are", "AUROC", "Sensitivity", "Specificity", "Patients called"]
    return pd.DataFrame(rows, columns=columns)
