"""The `status` command."""

import typer


def status() -> None:
    """Say whether each cohort and dataset is current, out of date, waiting or failed, and why."""
    from microbiome_assets.pipeline.planning.plan import plan
    from microbiome_assets.pipeline.project import Project

    project = Project.here()
    targets = plan(project)
    width = max((len(target.key) for target in targets), default=0)
    for target in targets:
        typer.echo(f"{target.key:<{width}}  {target.state:<11}  {target.reason}".rstrip())
        if target.verdict:
            typer.echo("    Verdict: {}. {}".format(*target.verdict))
        for note in target.notes:
            typer.echo(f"    {note}")
    for remark in project.ignored_remarks():
        typer.echo(remark)
    if not targets:
        typer.echo("There are no cohorts yet. `microbiome-assets add` adds one.")
