"""One Dagster run, inside a worker process of the `run` command."""

import dagster as dg

from microbiome_assets.pipeline.definitions import history
from microbiome_assets.pipeline.definitions.jobs import job_name
from microbiome_assets.pipeline.definitions.uncomputed import assets_of
from microbiome_assets.pipeline.execution import plain_message
from microbiome_assets.pipeline.planning.plan import Target
from microbiome_assets.pipeline.project import Project


def launch(project: Project, target: Target, command: str) -> str:
    """Make the target's steps. Returns what went wrong, if anything did."""
    tags = {
        history.PARTITION_TAG: target.key,
        **history.plan_tags(target),
        history.COMMAND_TAG: command,
    }
    try:
        job = dg.build_reconstructable_job(
            "microbiome_assets.pipeline.definitions.location",
            "load_job",
            reconstructable_kwargs={
                "root": str(project.root),
                "name": job_name(target.key),
                "steps": assets_of(project, target),
                "cohorts": project.cohort_keys(),
            },
        )
        with history.open_history(project) as instance:
            history.close_abandoned_commands(instance, alive=command)
            with dg.execute_job(
                job,
                instance,
                run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
                tags=tags,
            ) as result:
                errors = [
                    event.step_failure_data.error for event in result.get_step_failure_events()
                ]
                if result.success:
                    return ""
    except Exception as error:
        return plain_message(error).splitlines()[0]
    causes = [(error.cause or error).message.strip() for error in errors if error]
    if not causes:
        return "the run failed; `microbiome-assets ui` has its log"
    # A failure in our own words needs no name of Dagster's before it.
    return causes[0].split(".Failure: ", 1)[-1]
