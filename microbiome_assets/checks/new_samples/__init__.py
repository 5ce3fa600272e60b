"""Whether a model can score new samples: their taxa, their shape and their variables."""

from microbiome_assets.checks.new_samples.names import refuse_another_profiler
from microbiome_assets.checks.new_samples.screening import Screening, screen
from microbiome_assets.checks.new_samples.training import TrainingSummary

__all__ = ["Screening", "TrainingSummary", "refuse_another_profiler", "screen"]
