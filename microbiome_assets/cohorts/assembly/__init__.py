"""From a cohort's raw tables to a checked `Cohort`, with an account of every sample."""

from microbiome_assets.cohorts.assembly.account import Assembly
from microbiome_assets.cohorts.assembly.building import assemble

__all__ = ["Assembly", "assemble"]
