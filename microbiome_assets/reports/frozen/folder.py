"""An external validation as a folder of files, none of which replaces a file of the user's."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from microbiome_assets.atomic import write_text
from microbiome_assets.digests import checksum
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.frozen.results import Evaluation
from microbiome_assets.reports.export import to_csv
from microbiome_assets.reports.frozen.report import evaluation_report

REPORT = "report.html"
_TABLES = ("metrics", "calibration", "scores", "verdict", "excluded_samples")
# The checksums of what was written here, by which a second evaluation knows the first one's files.
_WRITTEN = ".evaluation.json"


def save_evaluation(result: Evaluation, folder: Path | str, prevalence: float = 0.01) -> Path:
    """Write the report and its main tables, and return the report's path.

    An earlier evaluation in the folder is replaced, if none of its files was edited.
    """
    folder, page = Path(folder), evaluation_report(result, prevalence)
    files = {f"{name}.csv": to_csv(result[name]) for name in _TABLES}
    files |= page.files | {REPORT: page}
    require_free(folder, files)
    for stale in _untouched(folder) - files.keys():
        (folder / stale).unlink()
    for name, text in files.items():
        write_text(folder / name, text)
    write_text(folder / _WRITTEN, json.dumps({name: checksum(folder / name) for name in files}))
    return folder / REPORT


def require_free(folder: Path, names: Iterable[str] = (REPORT,)) -> None:
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a folder for the report.")
    ours = _untouched(folder)
    for path in (folder / name for name in names if name not in ours):
        if path.exists() or path.is_symlink():
            raise UserError(f"{path} exists, and would be overwritten. Choose another folder.")


def _untouched(folder: Path) -> set[str]:
    with suppress(OSError, ValueError, AttributeError):
        written = json.loads((folder / _WRITTEN).read_bytes())
        files = (path for path in folder.iterdir() if path.name in written and path.is_file())
        return {path.name for path in files if checksum(path) == written.get(path.name)}
    return set()
