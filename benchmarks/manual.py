"""The manual's measured tables. Each stands between two markers that name its benchmark."""

import re
import textwrap
from pathlib import Path

import pandas as pd

DOCS = Path(__file__).parents[1] / "docs"
# Each is a module with a function `table`, or `rows` for timings. Its docstring is its method.
USUAL = ("methods", "commands", "accuracy")
BENCHMARKS = (
    *USUAL,
    *("scale", "sparse", "wide_view"),
    *("views", "background", "panels", "local_threshold", "guards", "flaws"),
    *("interval_coverage", "adjusted_abundance", "mediation_level"),
    *("moco_gcn_paper", "leakage", "moco_gcn_statistics", "mhtp_paper", "mhtp_simulation"),
)
BLOCK = re.compile(r"^<!-- bench: (\w+) -->\n(.*?)^<!-- /bench -->$", re.DOTALL | re.MULTILINE)


def block(name: str, method: str, table: pd.DataFrame) -> str:
    """The method and the command, above a table whose cells are Markdown."""
    above = textwrap.wrap(" ".join(method.split()), 100, break_on_hyphens=False)
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in [table.columns, *table.to_numpy()]]
    lines.insert(1, "|---" * table.shape[1] + "|")
    return "\n".join([*above, f"(`make bench ONLY={name}`)", "", *lines])


def rewrite(name: str, text: str, docs: Path = DOCS) -> Path:
    """Put `text` between the benchmark's markers, and return their page."""
    for page in sorted(docs.glob("*.md")):
        old = page.read_text(encoding="utf-8")
        for found in BLOCK.finditer(old):
            if found[1] == name:
                start, end = found.span(2)
                page.write_text(f"{old[:start]}\n{text}\n\n{old[end:]}", encoding="utf-8")
                return page
    raise LookupError(f"No page in {docs} has the marker <!-- bench: {name} -->.")


def with_interval(row: pd.Series, digits: int = 2) -> str:
    return f"{row['value']:z.{digits}f} ({row['low']:z.2f} to {row['high']:z.2f})"


def span(values: pd.Series, digits: int = 2) -> str:
    return f"{values.min():.{digits}f} to {values.max():.{digits}f}"
