import multiprocessing
import os
import threading
import time

import psutil
import pytest
from filelock import FileLock

from microbiome_assets.parallel import forked_map, parallel_map, sharing_cores
from tests.projects import wait_for


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setenv("MICROBIOME_ASSETS_CORES", "2")


def test_a_free_core_is_used_and_order_is_kept(tmp_path):
    together = threading.Barrier(2, timeout=30)

    def meet(item):
        together.wait()
        return item

    with sharing_cores(tmp_path):
        assert parallel_map(meet, range(6)) == list(range(6))


def test_a_core_that_another_run_holds_is_left_alone(tmp_path):
    def thread_of(_):
        time.sleep(0.02)
        return threading.get_ident()

    with FileLock(tmp_path / "core-0.lock"), sharing_cores(tmp_path):
        assert set(parallel_map(thread_of, range(10))) == {threading.get_ident()}


def test_an_error_in_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda item: 1 / (item - 3), range(8))


def meeting_in(folder):
    """A function whose calls end only once two processes have begun one."""

    def meet(item):
        (folder / f"{os.getpid()}.pid").touch()
        wait_for(lambda: len(list(folder.glob("*.pid"))) > 1, 30)
        return item, os.getpid()

    return meet


def test_fits_on_a_small_table_are_shared_with_another_process(tmp_path):
    with sharing_cores(tmp_path):
        items, processes = zip(*forked_map(meeting_in(tmp_path), range(6), cells=10), strict=True)
    assert items == tuple(range(6))
    assert len(set(processes)) == 2
    assert not any(psutil.pid_exists(other) for other in set(processes) - {os.getpid()})


def test_fits_are_shared_in_a_daemon_such_as_a_clusters_worker(tmp_path):
    def step():
        with sharing_cores(tmp_path):
            forked_map(meeting_in(tmp_path), range(2), cells=10)

    worker = multiprocessing.get_context("fork").Process(target=step, daemon=True)
    worker.start()
    worker.join()
    assert worker.exitcode == 0


def test_the_fits_of_a_process_that_dies_are_made_again(tmp_path):
    parent, meet = os.getpid(), meeting_in(tmp_path)

    def fit(item):
        meet(item)
        return item if os.getpid() == parent else os._exit(1)

    with sharing_cores(tmp_path):
        assert forked_map(fit, range(6), cells=10) == list(range(6))


def test_an_error_in_any_process_reaches_the_caller(tmp_path):
    meet = meeting_in(tmp_path)
    with sharing_cores(tmp_path), pytest.raises(ZeroDivisionError):
        forked_map(lambda item: 1 / (meet(item)[0] - 1), range(2), cells=10)


def test_fits_stay_in_a_notebooks_own_process():
    assert set(forked_map(lambda _: os.getpid(), range(4), cells=10)) == {os.getpid()}
