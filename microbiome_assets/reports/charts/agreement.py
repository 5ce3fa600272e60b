"""Which tests of differential abundance find which taxa."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from microbiome_assets.reports import wording
from microbiome_assets.reports.chart import Chart, of_taxa
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.drawing.rows import bar_rows
from microbiome_assets.stats.results import MethodAgreement
from microbiome_assets.tables import AnyTables

METHOD_NAMES = {
    "linear_q": "Linear model",
    "presence_q": "Presence",
    "ancombc_q": "ANCOM-BC",
    "zibb_q": "ZIBB",
    "mcc_q": "MCC",
    "wilcoxon_q": "Wilcoxon",
}


def q_by_method(agreement: pd.DataFrame) -> pd.DataFrame:
    """The q of each method that ran, under its name."""
    return agreement.filter(list(METHOD_NAMES)).rename(columns=METHOD_NAMES)


@of_taxa
def agreement_chart(tables: AnyTables) -> Chart:
    """How many taxa each method finds."""
    result = MethodAgreement.of(tables)
    found = (q_by_method(result.method_agreement) < wording.LEVEL).sum()

    def draw() -> Figure:
        notes = [f"{count:,}" for count in found]
        return bar_rows(found.index, np.array(found), "Taxa at q < 0.05", canvas.BLUE, notes)

    caption = "Among the taxa that the linear model tests. Wilcoxon's test is never adjusted."
    return Chart("method_agreement", "What each method finds", caption, result, draw)
