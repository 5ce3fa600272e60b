"""The settings of an analysis: `dataset.yaml`, or `settings:` in one cohort's manifest."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Rank = Literal["phylum", "class", "order", "family", "genus", "species"]
Normalisation = Literal["relative", "log", "clr", "css", "tmm"]


# The settings that deal the folds, and those that a model can be given.
FOLD_SETTINGS = ("seed", "folds", "repeats")
MODEL_SETTINGS = ("seed", "min_prevalence", "normalisation", "specificity", "gcn_schedule", "skip")


class Settings(BaseModel):
    """One set of defaults serves every cohort."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    version: Literal[1] = 1
    seed: int = Field(0, ge=0, lt=2**31)
    folds: int = Field(4, ge=2)
    repeats: int = Field(5, ge=1)
    # Names in the registry of models, validated on every run beside the default models.
    models: tuple[str, ...] = ()
    # Models and analyses to leave out.
    skip: tuple[str, ...] = ()
    # None keeps the finest features of the table: species, OTUs or sequence variants.
    rank: Rank | None = None
    normalisation: Normalisation = "relative"
    # Share of samples that must hold a taxon for it to enter models and networks.
    min_prevalence: float = Field(0.1, ge=0, le=1)
    specificity: float = Field(0.9, gt=0, lt=1)
    # Prevalence of the disease among those tested, for the report's predictive values.
    disease_prevalence: float = Field(0.01, gt=0, lt=1)
    # Exposures that the statistics adjust for, beside each cohort's own covariates.
    covariates: tuple[str, ...] = ()
    # Whether ANCOM-BC joins the tests of differential abundance.
    ancombc: bool = False
    # The outcome model behind the effects and the bootstrap of `mediation_results`.
    mediation_outcome: Literal["linear", "logistic"] = "linear"
    mediation_interaction: bool = False
    gcn_schedule: Literal["default", "published"] = "default"
    # The most exposures on which a matched pair may differ; None allows a fifth of them.
    max_differing_variables: int | None = Field(None, ge=0)
