"""What `predict` needs to score with a panel in place of the whole model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from microbiome_assets.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

UsePanel = Annotated[
    bool,
    typer.Option(
        "--panel", help="Use the panel of a dataset, a cohort, or a copied CSV or folder."
    ),
]
PanelSize = Annotated[int | None, typer.Option(min=1, help="Use the panel of this many taxa.")]
PanelScale = Annotated[
    Literal["fractions", "percent", "profile"] | None,
    typer.Option(help="For a panel: the table holds shares of the whole sample, or all its taxa."),
]


def is_panel(path: Path) -> bool:
    """Whether this is a saved table, or a copy of a result's folder."""
    return path.is_file() or (path / "record.json").is_file()


def find_panel(name: str, size: int | None) -> tuple["pd.DataFrame", str]:
    """The panel of a path, a cohort or a dataset, and what to call it."""
    from microbiome_assets.models.panel.predicting import panel_of_size, read_panels
    from microbiome_assets.pipeline.project import Project, cohort_of
    from microbiome_assets.pipeline.storage.reading import stored_table

    path, remark = Path(name), ""
    if path.name != name and not path.exists():
        raise UserError(f"There is no file or folder {path}.")
    if path.name != name or is_panel(path):
        panels = read_panels(path)
    else:
        project, asset = Project.here(), "panel" if cohort_of(name) else "dataset_panel"
        _, is_current = stored_table(project, asset, name)
        panels, _ = stored_table(project, f"{asset}s", name)
        remark = "" if is_current else " (out of date)"
    panel = panel_of_size(panels, size)
    return panel, f"the {len(panel)}-taxon panel of {name}{remark}"
