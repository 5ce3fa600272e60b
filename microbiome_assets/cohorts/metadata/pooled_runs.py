"""The runs of an archive's table that hold the reads of several samples."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.metadata.tables import is_run_table
from microbiome_assets.cohorts.values import squashed

_SAMPLE_COLUMNS = ("sampleaccession", "secondarysampleaccession", "biosample")
_SEVERAL_SAMPLES = r"(?:SAM[EDN]|[EDS]RS)\w+\s*[;,]\s*(?:SAM[EDN]|[EDS]RS)"


def pooled_runs(metadata: pd.DataFrame) -> np.ndarray:
    """Which rows are pooled runs. The profile of such a run is a mixture, and no person's."""
    pooled = np.zeros(len(metadata), dtype=bool)
    if is_run_table(metadata):
        for column, cells in metadata.items():
            if squashed(str(column)).startswith(_SAMPLE_COLUMNS):
                pooled |= cells.str.match(_SEVERAL_SAMPLES).to_numpy(dtype=bool)
    return pooled
