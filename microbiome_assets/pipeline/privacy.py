"""Keeping what Dagster and the libraries write inside the project, and their telemetry off."""

import os
import re
import stat
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from microbiome_assets.digests import digest
from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.scaffold import template

# Dagster reads its home's path as a glob pattern, and as a part of SQLite's URL.
_MISREAD = re.compile(r"[\[*?%#]")


def keep_private(project: Project) -> None:
    """Set up this process and its children. Call it before Matplotlib is imported."""
    os.environ["DAGSTER_HOME"] = str(plain_dagster_home(project))
    # Whatever its settings say, Dagster would upload the telemetry that it once logged.
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    os.environ["XDG_CACHE_HOME"] = str(project.cache)
    os.environ.setdefault("MPLCONFIGDIR", str(project.cache / "matplotlib"))


def dagster_settings(project: Project) -> dict[str, Any]:
    """The project's `dagster.yaml`, with telemetry and the UI's sign-up form off."""
    own = project.root / "dagster.yaml"
    try:
        settings = yaml.safe_load(own.read_bytes() if own.exists() else template("dagster.yaml"))
    except yaml.YAMLError as error:
        raise UserError(f"{own} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict | None):
        raise UserError(f"{own} must hold `name: value` settings. Correct it, or remove it.")
    off = {name: {"enabled": False} for name in ("telemetry", "nux")}
    # Dagster's default prints several lines for every step. Its history keeps them all the same.
    quiet = {"python_logs": {"python_log_level": "INFO"}}
    return quiet | (settings or {}) | off


def plain_dagster_home(project: Project) -> Path:
    """The project's Dagster home, through a link if Dagster would misread its path."""
    home = project.dagster_home.absolute()
    home.mkdir(exist_ok=True)
    if not _MISREAD.search(str(home)):
        return home
    link = _folder_of_links() / digest(ascii(str(home)))
    with suppress(FileExistsError):
        link.symlink_to(home)
    return link


def _folder_of_links() -> Path:
    temporary = tempfile.gettempdir()
    folder = Path("/tmp" if _MISREAD.search(temporary) else temporary)
    folder /= f"microbiome-assets-{os.getuid()}"
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    found = folder.lstat()
    # Whoever can write there could lead Dagster to settings of their own.
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o022:
        raise UserError(f"{folder} is not yours alone. Remove it, or set TMPDIR to another folder.")
    return folder
