"""The `run` command."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from microbiome_assets.pipeline.planning.plan import Target
    from microbiome_assets.pipeline.storage.shelf import Record


def run(
    names: Annotated[
        list[str] | None, typer.Argument(help="Datasets or cohorts. By default, all of them.")
    ] = None,
    deep: Annotated[bool, typer.Option("--deep", help="Make the longer analyses too.")] = False,
) -> None:
    """Make what is out of date, then print the headline metrics and the reports' paths."""
    from microbiome_assets.pipeline.project import Project
    from microbiome_assets.pipeline.running import runner
    from microbiome_assets.pipeline.storage.reading import headline

    project = Project.here()
    progress = runner.Progress(
        message=typer.echo,
        started=lambda target: typer.echo(f"{target.key}: started ({target.reason})"),
        made=_tell_of_result,
    )
    targets, worked = runner.run(project, names or [], deep=deep, progress=progress)
    unfinished = [target for target in targets if target.state != "current"]
    if not targets:
        typer.echo("There are no cohorts yet. `microbiome-assets add` adds one.")
    elif not worked:
        typer.echo("Nothing to do" + ("." if unfinished else ": everything is up to date."))
    for target in targets:
        if target.state == "current":
            typer.echo(f"\n{target.key}")
            for line in headline(project, target.key):
                typer.echo(f"  {line}")
            if target.notes:
                typer.echo(f"  Checks with a finding: {len(target.notes)} (see `status`)")
            typer.echo(f"  Report: {project.report_of(target.key)}")
            if target.verdict:
                typer.echo("  Verdict: {}. {}".format(*target.verdict))
    for remark in project.ignored_remarks():
        typer.echo(f"\n{remark}")
    failed = False
    for target in unfinished:
        # Waiting for the network is no error, unless that very cohort was asked for.
        is_error = bool(names) or target.state != "waiting"
        typer.echo(f"\n{target.key} {target.state}: {target.reason}", err=is_error)
        failed |= is_error
    raise typer.Exit(int(failed))


def _tell_of_result(target: "Target", asset: str, record: "Record", remaining: int) -> None:
    total = len(target.steps)
    count = f"[{total - remaining:>{len(str(total))}}/{total}]"
    typer.echo(f"{count} {target.key}: {asset} ({record.seconds:.1f} s)")
    # No score is given ahead of the verdict, which may yet find that a flaw explains it.
    if record.verdict:
        typer.echo("{}: the verdict is {}. {}".format(target.key, *record.verdict))
