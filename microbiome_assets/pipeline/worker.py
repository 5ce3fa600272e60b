"""A worker process of the `run` command."""

import os
import signal
import threading
from multiprocessing.connection import Connection

from microbiome_assets.pipeline.planning.plan import Target
from microbiome_assets.pipeline.privacy import keep_private
from microbiome_assets.pipeline.project import Project


def prepare_worker(lifeline: Connection) -> None:
    """Leave Ctrl-C to the command, and end when it dies or writes to `lifeline`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"

    def follow_command() -> None:
        lifeline.poll(None)
        os._exit(1)

    threading.Thread(target=follow_command, daemon=True).start()


def work(project: Project, target: Target, command: str) -> str:
    """Make the target's steps. Returns what went wrong, if anything did."""
    keep_private(project)
    # Imported here, so that the command's own process never loads Dagster.
    from microbiome_assets.pipeline.definitions.launch import launch

    return launch(project, target, command)
