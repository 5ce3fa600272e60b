"""The commands that run until they are stopped: `ui` and `worker`."""

from typing import Annotated

import typer

from microbiome_assets.pipeline.addresses import DEFAULT_UI_PORT, reports_port_for


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535)] = DEFAULT_UI_PORT,
    reports_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default, --port plus 1000.")
    ] = None,
) -> None:
    """Serve Dagster's UI on 127.0.0.1, and retrain whenever data/ changes."""
    from microbiome_assets.pipeline.project import Project
    from microbiome_assets.pipeline.ui import serve_ui

    serve_ui(Project.here(), port, reports_port or reports_port_for(port), typer.echo)


def worker(
    name: Annotated[str, typer.Option(help="Unique among the workers; %h is the host.")] = "w@%h",
    slots: Annotated[int, typer.Option(min=1, help="Steps at a time.")] = 1,
) -> None:
    """Take steps from a cluster's queue."""
    from microbiome_assets.pipeline.definitions.cluster import serve_worker
    from microbiome_assets.pipeline.project import Project

    serve_worker(Project.here(), name, slots)
