"""A page together with the tables and figures that a journal wants as files."""

from collections.abc import Iterator, Sequence

from microbiome_assets.reports.chart import Chart
from microbiome_assets.reports.export import to_csv
from microbiome_assets.reports.page import Listing, Page, Section

_FIGURES = ("sample_flow", "decision_curve", "subgroup_sensitivity")
# As they are shown, to paste into a paper. `show` prints the numbers behind them.
_TABLES = ("participants", "subgroup_metrics", "tripod_ai")


class Report(str):
    """The HTML, with the text of each of the journal's `files` by its name."""

    files: dict[str, str]

    @classmethod
    def of(cls, page: Page, sections: Sequence[Section]) -> "Report":
        report = cls(page)
        report.files = dict(_files(page, sections))
        return report


def _files(page: Page, sections: Sequence[Section]) -> Iterator[tuple[str, str]]:
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Listing) and block.name in _TABLES:
            yield f"{block.name}.csv", to_csv(block.shown)
        elif isinstance(block, Chart) and block.name in _FIGURES and block.draw:
            yield f"{block.name}.svg", page.figures[block.name]
            yield f"{block.name}.csv", to_csv(block.numbers[block.name])
