"""The folder of a model with a local threshold, which records how that was set."""

import json
from pathlib import Path

import pandas as pd

from microbiome_assets.atomic import staged
from microbiome_assets.errors import UserError
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.models.saving import HEADER
from microbiome_assets.models.versions import CARD
from microbiome_assets.reports.export import markdown_table, markdown_text
from microbiome_assets.reports.frozen.card import card_of, model_card, readable, version_folder
from microbiome_assets.reports.wording import inputs_name, percent

RECORD = "threshold.json"
_RULE = "\n---\n\n"


def threshold_table(local: Predictor) -> pd.DataFrame:
    return pd.DataFrame(local.local["thresholds"])


def save_local(local: Predictor, folder: Path | str, source: Path | str | None = None) -> None:
    """Save what `local_threshold` gave, with a record and a card, whole or not at all.

    Args:
        source: The folder of the model that it was made from, whose card it then carries on.
    """
    folder, source = Path(folder), source and version_folder(Path(source))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists. Save the model to a new folder.")
    record = {name: item for name, item in local.local.items() if not name.startswith("mark")}
    earlier = model_card(local)
    if source:
        record["source_sha256"] = json.loads((source / HEADER).read_bytes())["sha256"]
        earlier = card_of(source).rpartition(_RULE)[2]
    with staged(folder.resolve()) as scratch:
        local.save(scratch)
        (scratch / RECORD).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
        (scratch / CARD).write_text(readable(_preface(local)) + _RULE + earlier, encoding="utf-8")


def _preface(local: Predictor) -> str:
    table, site = threshold_table(local), markdown_text(local.site)
    ends = table[["specificity_low", "specificity_high"]].map(percent).to_numpy()
    shown = {
        "Inputs": table["inputs"].map(inputs_name),
        "Controls": table["controls"],
        "Threshold": table["threshold"],
        "True specificity, 95% range": [f"{low} to {high}" for low, high in ends],
        "Earlier threshold": table["earlier_threshold"],
        "Its specificity in these controls": table["earlier_specificity"].map(percent),
    }
    return (
        f"# A model with a threshold for {site}\n\n"
        f"On {local.local['created'][:10]}, its threshold was set on controls of {site} for "
        f"{percent(local.specificity)} specificity. It holds only for samples that are collected "
        "and processed as those were, and only the inputs below are served.\n\n"
        f"{markdown_table(pd.DataFrame(shown))}\n\n"
        "No probability has changed. The sensitivity at this threshold is not known until cases "
        "of the site are given to `evaluate`. What follows is the card of the model that this "
        "one was made from: its rates are those of the training threshold.\n"
    )
