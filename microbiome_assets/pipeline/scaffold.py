"""Writing a new project folder."""

from importlib.resources import files
from pathlib import Path

from microbiome_assets.atomic import write_text

_FILES = {
    "dagster.yaml": "dagster.yaml",
    "workspace.yaml": "workspace.yaml",
    ".gitignore": "gitignore",
}


def template(name: str) -> str:
    return (files("microbiome_assets.pipeline") / "templates" / name).read_text("utf-8")


def init_project(root: Path) -> list[str]:
    """Write what is missing, leave what is there, and return the names written."""
    from microbiome_assets.cohorts.examples.demo import write_demo

    written = [name for name in _FILES if not (root / name).exists()]
    for name in written:
        write_text(root / name, template(_FILES[name]))
    if not (root / "data" / "demo").exists():
        write_demo(root / "data")
        written.append("data/demo")
    return written
