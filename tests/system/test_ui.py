import re

import dagster as dg
import httpx
from playwright.sync_api import expect

from microbiome_assets.models.versions import ModelVersions
from microbiome_assets.pipeline.definitions.history import keys_in_flight, open_history
from microbiome_assets.pipeline.steps.catalogue import STEPS
from tests.projects import add_simulated, command, remade, states, stored, wait_for
from tests.shared_files import CHECKOUT
from tests.system.browser import PATIENCE, QUICK, browser_page, running_ui, use_definitions
from tests.system.pages import computed, materialize_all, partition
from tests.test_docs import blocks


def test_lineage_a_click_a_dropped_cohort_and_a_run_beside_the_ui(project):
    manual = blocks(CHECKOUT / "docs/extending.md")
    use_definitions(project, next(code for code in manual if "dg.asset" in code))
    with (
        running_ui(project) as url,
        browser_page(project.root / "page.png") as page,
        open_history(project) as history,
    ):

        def is_at_rest():
            return set(states(project).values()) == {"current"} and not keys_in_flight(history)

        page.goto(f"{url}/asset-groups/")
        graph = page.locator("[data-svg-viewport]")
        for stage in ("raw_tables", "checked_cohort", "cohort_models", "dataset_model", "reports"):
            expect(graph.get_by_text(stage, exact=True)).to_be_in_viewport(ratio=1, **PATIENCE)

        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("button", name="All", exact=True).click()
        page.get_by_role("button", name="Preview").click()
        preview = page.get_by_role("dialog").last
        expect(preview.get_by_text("solo.only", exact=True).first).to_be_visible(**PATIENCE)

        page.goto(f"{url}/assets/worst_fold?view=partitions&partition=gut.a")
        page.get_by_role("button", name="Materialize").first.click()
        page.get_by_role("button", name="Launch").click()
        wait_for(lambda: history.get_materialized_partitions(dg.AssetKey("worst_fold")))

        before = stored(project)
        page.goto(f"{url}/assets/diversity?view=partitions&partition=gut.a")
        page.get_by_role("button", name="Materialize").first.click()
        page.get_by_role("button", name="Launch").click()
        wait_for(lambda: remade(project, before) and is_at_rest())
        assert remade(project, before) == {"gut.a"}

        before = stored(project)
        add_simulated(project, "gut.c")
        wait_for(lambda: "gut" in remade(project, before) and is_at_rest(), 400)
        assert remade(project, before) == {"gut.c", "gut"}
        assert list(ModelVersions(project.models_of("gut")).all()[-1].cohorts) == ["a", "b", "c"]
        page.goto(f"{url}/assets/dataset_model?view=partitions&partition=gut")
        expect(
            page.get_by_text(re.compile("^(Promoted|Held back): .*version 1")).first
        ).to_be_visible(**PATIENCE)
        page.get_by_role("row").filter(has_text="figure").get_by_text("Show Markdown").click()
        expect(page.get_by_role("img", name="figure").first).to_be_visible(**PATIENCE)

        (project.data_of("solo") / "dataset.yaml").write_text(QUICK + "seed: 1\n")
        command(project, "run")
        wait_for(is_at_rest)
        assert len(ModelVersions(project.models_of("solo")).all()) == 2
        assert not history.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE]))

        materialize_all(url, "solo.only")
        wait_for(lambda: history.get_backfills()[0].status.value != "REQUESTED", 400)
        assert history.get_backfills()[0].status.value == "COMPLETED_SUCCESS"
        assert not partition(url, "solo.only").failed
        assert not {"ablation", "panel"} & computed(url, "solo.only")
        assert "dataset_panel" in partition(url, "solo").made - computed(url, "solo")
        assert all(STEPS[asset].when != "deep" for _, asset in stored(project))

        page.goto(f"{url}/assets/dataset_report")
        reports = page.get_by_role("link", name="Open the reports").first.get_attribute("href")
        page.goto(f"{url}/assets/cohort_report?view=partitions&partition=gut.c")
        expect(page.locator(f'a[href="{reports}gut/cohorts/c/report.html"]').first).to_be_visible(
            **PATIENCE
        )
        assert (
            httpx.get(f"{reports}gut", trust_env=False, follow_redirects=True).content
            == project.report_of("gut").read_bytes()
        )
        assert httpx.get(f"{reports}dagster.yaml", trust_env=False).status_code == 404
