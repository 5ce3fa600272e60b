import os
import signal
from contextlib import ExitStack, suppress

import psycopg2

from tests.cluster.servers import postgres, redis
from tests.projects import assert_same_numbers, command, make_project, start, wait_for

STORAGE = """
storage:
  postgres:
    postgres_url:
      env: DAGSTER_POSTGRES_URL
"""


def test_two_workers_give_the_local_numbers_and_survive_the_loss_of_one(tmp_path):
    local, cluster = (make_project(tmp_path / name, "gut.a", "gut.b") for name in "lc")
    command(local, "run")
    with (cluster.root / "dagster.yaml").open("a") as settings:
        settings.write(STORAGE)

    with ExitStack() as stack:
        database = stack.enter_context(postgres())
        env = {
            "DAGSTER_POSTGRES_URL": database,
            "MICROBIOME_ASSETS_BROKER": stack.enter_context(redis()),
            "MICROBIOME_ASSETS_REDELIVERY_SECONDS": "30",
        }
        workers = {}
        for name in ("first", "second"):
            log = stack.enter_context((tmp_path / f"{name}.log").open("w"))
            workers[name] = start(
                cluster, "worker", "--name", name, env=env, stdout=log, start_new_session=True
            )
            stack.callback(kill_with_children, workers[name])
        run = start(cluster, "run", env=env)
        stack.callback(run.kill)
        history = psycopg2.connect(database.replace("+psycopg2", ""))
        history.autocommit = True
        stack.callback(history.close)

        # Kill whichever worker is in the middle of this step.
        wait_for(lambda: cluster.results_of("gut.a").exists(), 600)
        (victim,) = wait_for(lambda: [w for w in workers if steps_on(history, w, "gut.a")], 600)
        kill_with_children(workers.pop(victim))

        output = run.communicate(timeout=900)[0]
        assert run.returncode == 0, output
        (survivor,) = workers
        assert steps_on(history, survivor, "gut.a")
        assert query(history, "select distinct status from runs") == [("SUCCESS",)]
    assert not list(cluster.dagster_home.rglob("*.db"))
    assert_same_numbers(cluster, local)


def steps_on(history, worker, key):
    """The times that this worker took up the cohort's validation."""
    return query(
        history,
        "select e.id from event_logs e join runs r using (run_id) where r.partition = %s "
        "and e.step_key = 'validation_metrics' and e.event like %s",
        (key, f"%celery@{worker}%"),
    )


def query(history, statement, values=None):
    with history.cursor() as cursor:
        cursor.execute(statement, values)
        return cursor.fetchall()


def kill_with_children(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
