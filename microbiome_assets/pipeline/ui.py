"""Starting Dagster's UI and daemon for a project, and leaving no process behind."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import psutil
from filelock import FileLock, Timeout

from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.addresses import (
    HOST,
    REPORTS_URL_VARIABLE,
    UI_URL_VARIABLE,
    local_url,
)
from microbiome_assets.pipeline.definitions import history
from microbiome_assets.pipeline.privacy import keep_private
from microbiome_assets.pipeline.project import PROJECT_VARIABLE, Project
from microbiome_assets.pipeline.report_server import serving_reports

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# Every descendant inherits this, including those that Dagster detaches from their parents.
_OWNER_VARIABLE = "MICROBIOME_ASSETS_UI_OWNER"


def serve_ui(
    project: Project, port: int, reports_port: int, announce: Callable[[str], None]
) -> None:
    """Serve until interrupted."""
    workspace = project.root / "workspace.yaml"
    if not workspace.exists():
        raise UserError(f"{workspace} is missing. `microbiome-assets init` writes it.")
    if port == reports_port:
        raise UserError("--port and --reports-port must differ.")
    keep_private(project)
    # Dagster would take modules, `.env` and a second `dagster.yaml` from the folder it starts in.
    empty_folder = project.dagster_home / "ui"
    empty_folder.mkdir(exist_ok=True)
    with _only_ui(project), ExitStack() as stack:
        _clean_up(project)
        _require_free(port, "--port")
        _require_free(reports_port, "--reports-port")
        reports_url = stack.enter_context(serving_reports(project, HOST, reports_port))
        url = local_url(port)
        environment = os.environ | {
            PROJECT_VARIABLE: str(project.root),
            UI_URL_VARIABLE: url,
            REPORTS_URL_VARIABLE: reports_url,
            _OWNER_VARIABLE: str(project.root),
            # The advice to move from `dagster dev` to `dg dev` is not for this command's user.
            "PYTHONWARNINGS": "ignore:Function `dev_command` is superseded",
        }
        command = [sys.executable, "-m", "dagster", "dev", "--host", HOST, "--port", str(port)]
        command += ["--log-level", "warning", "--workspace", str(workspace)]
        # A background job inherits ignored signals, so the handlers are set afresh.
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.default_int_handler)
        try:
            dagster = subprocess.Popen(command, cwd=empty_folder, env=environment)
            announce(f"Starting the UI at {url}\nReports are at {reports_url}\nCtrl-C stops it.")
            raise UserError(f"Dagster stopped by itself, with exit code {dagster.wait()}.")
        except KeyboardInterrupt:
            return
        finally:
            for number in _STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)
            _clean_up(project)


@contextmanager
def _only_ui(project: Project) -> Iterator[None]:
    try:
        held = FileLock(project.lock_path("ui")).acquire(blocking=False)
    except Timeout:
        raise UserError("This project's UI is already running.") from None
    with held:
        yield


def _require_free(port: int, option: str) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise UserError(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0)}). "
            f"Choose another with {option}."
        ) from error


def _clean_up(project: Project) -> None:
    """End what this project's UI started. Results are committed whole, so killing is safe."""
    while ours := [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get(_OWNER_VARIABLE) == str(project.root)
    ]:
        for process in ours:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(ours, timeout=1)
    with history.open_history(project) as instance:
        history.close_abandoned_ui_runs(instance)
