"""For `pdac.spain`, the paper's rule uses the authors' subcohorts, and ours builds its own."""

import tempfile
from pathlib import Path

import pandas as pd

from microbiome_assets.cohorts.examples.public import example_manifest
from microbiome_assets.cohorts.loading import read_cohort
from microbiome_assets.cohorts.manifest import MANIFEST_NAME
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.audits.confounding import confounding
from microbiome_assets.evaluation.audits.exposure_predictability import exposure_predictability
from microbiome_assets.stats.differential import compare_taxa
from microbiome_assets.stats.exposure_network import exposure_network
from microbiome_assets.stats.mediation import mediation_links


def table() -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, MANIFEST_NAME).write_text(example_manifest("pdac.spain"), encoding="utf-8")
        read = read_cohort(Path(scratch), Path.cwd() / ".cache")
    spain = read.checked()
    given = spain, spain.samples.exposures, Settings()
    listed = read.subcohorts.groupby("subcohort")["sample_id"].agg(list).to_dict()
    designs = [
        confounding(*given, ids).confounding.set_index("subcohort") for ids in (listed, None)
    ]

    def both(column: str, form: str) -> list[str]:
        found = (design.loc[["unmatched", "matched"], column] for design in designs)
        return [" / ".join(format(value, form) for value in pair) for pair in found]

    taxa, pairs = compare_taxa(spain), exposure_network(*given).exposure_network
    predicted = exposure_predictability(spain, Settings()).exposure_predictability
    links = mediation_links(*given).mediation_results.groupby("direction")[["paper_link", "link"]]
    forward, backward = links.sum().loc[["exposure_to_taxon", "taxon_to_exposure"]].to_numpy()
    rows = [
        ("Species at Wilcoxon p < 0.05", 125, (taxa["p"] < 0.05).sum(), (taxa["q"] < 0.05).sum()),
        ("Species at Spearman q < 0.05", 9, *[(taxa["spearman_q"] < 0.05).sum()] * 2),
        ("PERMANOVA p, unmatched / matched", "0.001 / 0.249", *both("permanova_p", ".3g")),
        ("Shannon p, the same", "0.002 / 0.099", *both("shannon_p", ".3f")),
        ("Taxa at p < 0.05, the same", "88 / 83", *both("taxa_p_05", "d")),
        (
            "Exposures predicted at AUROC > 0.6",
            7,
            (predicted["auroc"] > 0.6).sum(),
            (predicted["q"] < 0.05).sum(),
        ),
        ("Species-exposure associations", 21, *pairs[["paper_significant", "significant"]].sum()),
        ("Links from an exposure through a species", 23, *forward),
        ("Links from a species through an exposure", 6, *backward),
    ]
    return pd.DataFrame(rows, columns=["Result", "Paper", "Here, by its rule", "By our default"])
