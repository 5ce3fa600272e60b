"""The words for what drove each sample's score."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from microbiome_assets.models.predictor.model import Predictor


def driver_column(predictor: Predictor, kind: str) -> str:
    if kind in predictor.training.views:
        return "driver_features"
    return "driver_taxa" if kind == "taxon" else "driver_variables"


def name_drivers(predictor: Predictor, effects: pd.DataFrame, most: int) -> dict[str, str]:
    phrases: dict[str, list[str]] = {}
    for id, name, kind, value, typical, log_odds in effects.itertuples(index=False):
        if kind == "taxon":
            genus = predictor.genera[name]
            name = name if genus in name else f"{name} [{genus}]"
            state = "high" if value > typical else "low" if value else "absent"
        elif kind in predictor.training.views:
            name = f"{name} [{kind}]" if len(predictor.training.views) > 1 else name
            state = "high" if value > typical else "low"
        else:
            state = f"= {value}" if isinstance(value, str) else f"= {value:g}"
        if abs(log_odds) >= 0.005:
            phrases.setdefault(id, []).append(f"{name} {state} ({log_odds:+.2f})")
    return {id: "; ".join(found[:most]) for id, found in phrases.items()}
