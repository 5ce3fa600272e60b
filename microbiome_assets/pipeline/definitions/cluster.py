"""Running steps on Celery workers. Needs the `cluster` extra."""

import os
from typing import Any

import dagster as dg

from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.addresses import BROKER_VARIABLE
from microbiome_assets.pipeline.privacy import keep_private
from microbiome_assets.pipeline.project import PROJECT_VARIABLE, Project

REDELIVERY_VARIABLE = "MICROBIOME_ASSETS_REDELIVERY_SECONDS"

try:
    from dagster_celery import celery_executor
    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_task
except ImportError as error:
    raise UserError(
        f"{BROKER_VARIABLE} and `worker` need the cluster extra: pip install '.[cluster]'."
    ) from error


def celery_steps() -> dg.ExecutorDefinition:
    broker = {"env": BROKER_VARIABLE}
    return celery_executor.configured(
        {"broker": broker, "backend": broker, "config_source": _celery_settings()}
    )


def serve_worker(project: Project, name: str, slots: int) -> None:
    broker = os.environ.get(BROKER_VARIABLE)
    if not broker:
        raise UserError(f"Set {BROKER_VARIABLE} to the Redis URL, such as redis://HOST:6379/0.")
    keep_private(project)
    os.environ[PROJECT_VARIABLE] = str(project.root)
    app = make_app({"broker": broker, "backend": broker})
    app.conf.update(_celery_settings())
    create_task(app)
    app.worker_main(["worker", "-n", name, "-c", str(slots), "-Q", "dagster", "-l", "info"])


def _celery_settings() -> dict[str, Any]:
    return {
        # A step is acknowledged when it ends, so that of a lost worker goes to another.
        "task_acks_late": True,
        "broker_transport_options": {
            "visibility_timeout": int(os.environ.get(REDELIVERY_VARIABLE, 600))
        },
        "worker_prefetch_multiplier": 1,
        # A fresh process lists the cohorts afresh.
        "worker_max_tasks_per_child": 1,
    }
