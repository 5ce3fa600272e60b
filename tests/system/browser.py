"""A running UI, and Chromium to look at it."""

import os
import shutil
from contextlib import contextmanager

import httpx
import psutil
import pytest
from playwright.sync_api import sync_playwright

from tests.projects import COMMAND, free_port, start, wait_for

PATIENCE = {"timeout": 120_000}
# A dataset.yaml for a quick run, in which a cohort's and a dataset's assets are left out.
QUICK = "folds: 2\nrepeats: 1\nskip: [moco_gcn, mhtp_rf, panel, mediation_results]\n"


def use_definitions(project, code):
    """As docs/extending.md tells a user to."""
    (project.root / "my_assets.py").write_text(code)
    (project.root / "workspace.yaml").write_text(
        "load_from:\n"
        "  - python_file: {relative_path: my_assets.py, location_name: microbiome_assets}\n"
    )


@contextmanager
def running_ui(project, executable=COMMAND, env=None):
    """Yield the UI's address. On the way out, stop it and check that nothing is left."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with (project.root / "ui.log").open("w") as log:
        ports = ["--port", str(port), "--reports-port", str(free_port())]
        process = start(project, "ui", *ports, env=env, executable=executable, stdout=log)
    try:
        wait_for(lambda: process.poll() is not None or _answers(url))
        assert process.poll() is None, (project.root / "ui.log").read_text()
        yield url
    finally:
        process.terminate()
        process.wait(60)
    assert process.returncode == 0
    assert " - DEBUG - " not in (project.root / "ui.log").read_text()
    left = [
        found.info["cmdline"]
        for found in psutil.process_iter(["cwd", "cmdline"])
        if (found.info["cwd"] or "").startswith(str(project.root))
    ]
    assert not left


def _answers(url):
    try:
        return httpx.get(f"{url}/server_info", trust_env=False).is_success
    except httpx.TransportError:
        return False


@contextmanager
def browser_page(last_look):
    """Yield a page. Its last state is saved as a picture, for when a test fails."""
    chromium = shutil.which("chromium")
    if chromium is None and not os.environ.get("CI"):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        # Only loopback resolves, so the page cannot reach anything but the test's own servers.
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=chromium, args=arguments)
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.set_default_timeout(120_000)
        try:
            yield page
        finally:
            page.screenshot(path=last_look)
            browser.close()
