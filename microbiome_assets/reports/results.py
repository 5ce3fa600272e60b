"""The tables that are kept beside a report."""

from typing import Any, Self

from microbiome_assets.tables import Table, Tables


class Headline(Tables):
    headline = Table(more=True, model=str, inputs=str, value=float, low=float, high=float)
    # What `run` ends with.
    closing_lines = Table(subject=str, text=str)

    @classmethod
    def of_scores(cls, metrics: Any, title: str, *lines: tuple[str, str]) -> Self:
        scores = metrics.query("metric == 'auroc'")
        each = [
            (f"{title}: {s.model}, {s.inputs}", f"{s.value:.2f} ({s.low:.2f} to {s.high:.2f})")
            for s in scores.itertuples()
        ]
        return cls(headline=scores, closing_lines=[*each, *lines])

    def summary(self) -> dict[str, Any]:
        return dict(self.closing_lines.to_numpy())
