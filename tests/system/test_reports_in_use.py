"""Reports on a laptop, on a phone, on paper, and their figures outside a browser."""

import io
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from microbiome_assets.reports.charts.across_cohorts import matrix_chart
from microbiome_assets.reports.charts.biomarkers import heat_map_chart
from microbiome_assets.reports.cohort_report import cohort_report
from microbiome_assets.reports.dataset_report import dataset_report
from tests.reports.analysed import SETTINGS, cohort_tables, dataset_tables
from tests.system.browser import browser_page


def run(program, *arguments, given=None):
    if shutil.which(program) is None and not os.environ.get("CI"):
        pytest.skip(f"{program} is not on the PATH")
    return subprocess.run(
        [program, *arguments], input=given, capture_output=True, check=True
    ).stdout


def crowded_cohort():
    tables = cohort_tables("awkward")
    finding = {"severity": "warning", "passed": False, "message": "It goes with the label. " * 12}
    findings = pd.DataFrame([finding | {"check": f"flaw_{n}"} for n in range(6)])
    findings = pd.concat([tables["findings"], findings], ignore_index=True)
    return cohort_report(
        "demo.crowded", tables | {"findings": findings}, SETTINGS, {"simulated": 1}
    )


def dataset():
    return dataset_report("demo", *dataset_tables(3), SETTINGS)


@pytest.fixture(scope="module", params=[crowded_cohort, dataset])
def page(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "report.html").write_text(request.param(), encoding="utf-8")
    with browser_page(folder / "page.png") as page:
        page.goto((folder / "report.html").as_uri())
        yield page


def test_the_opening_fits_one_screen_with_every_warning(page):
    page.set_viewport_size({"width": 1280, "height": 800})
    box = page.locator("#answer").bounding_box()
    assert box["y"] + box["height"] <= 800
    in_view = page.locator("#answer > .warning strong").all_text_contents()
    assert set(page.locator(".more .warning strong").all_text_contents()) <= set(in_view)


def test_print_has_the_folded_tables_and_strands_no_heading(page):
    def squeezed(text):
        return re.sub(r"[^a-z0-9]", "", text.lower().replace("\N{LATIN SMALL LIGATURE FI}", "fi"))

    folded = page.locator("details.card:not([open]) tbody tr:last-child td:first-child")
    cells, headings = folded.all_text_contents(), page.locator("h2, h3").all_text_contents()
    pdf = page.pdf(format="A4")
    text = run("pdftotext", "-raw", "-", "-", given=pdf).decode()
    assert len(cells) >= 2
    assert [cell for cell in cells if squeezed(cell) not in squeezed(text)] == []
    sheets = run("pdftotext", "-layout", "-", "-", given=pdf).decode().split("\f")
    endings = [re.findall(r"\S.*", sheet)[-2:] for sheet in sheets if sheet.strip()]
    assert [number for _, number in endings] == [str(n + 1) for n in range(len(endings))]
    last_lines = {squeezed(line) for line, _ in endings}
    assert not last_lines & set(map(squeezed, headings))


def test_on_a_phone_no_table_clips_or_loses_its_headings_and_no_text_is_tiny(page):
    page.set_viewport_size({"width": 375, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    faults = page.evaluate(
        """() => {
          const all = selector => [...document.querySelectorAll(selector)];
          const shown = element => element.getClientRects().length > 0;
          return {
            clipped: all('.scroll:has(table)').filter(box => box.scrollWidth > box.clientWidth),
            headless: all('td').filter(cell => !shown(cell.closest('table').tHead)
              && getComputedStyle(cell, '::before').content == 'none'),
            unhinted: all('figure .scroll').filter(box => box.scrollWidth > box.clientWidth
              && box.querySelector('.hint').clientHeight == 0),
            tiny: all('td, td span').filter(e => parseFloat(getComputedStyle(e).fontSize) < 11),
          };
        }"""
    )
    assert {kind: len(found) for kind, found in faults.items() if found} == {}
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    # Figures are lettered in 8 points, which are 10.7 pixels at their natural size.
    scales = page.evaluate("[...document.images].map(image => image.width / image.naturalWidth)")
    assert min(scales) >= 1


@pytest.mark.parametrize("kind", ["heat_map", "matrix"])
def test_a_second_renderer_gives_each_cell_one_flat_colour(kind):
    tables = cohort_tables("awkward") if kind == "heat_map" else dataset_tables(3)[0]
    chart = heat_map_chart(tables) if kind == "heat_map" else matrix_chart(tables)
    svg, figure = chart.svg(), chart.figure()
    assert "<image" not in svg
    assert "…" not in svg
    pixels = imread(io.BytesIO(run("rsvg-convert", "--zoom", "4", given=svg.encode())))
    axes = figure.axes[0]
    assert len(axes.patches)
    for patch in axes.patches:
        # Near each box's corner, where a smeared bitmap would mix it with its neighbours.
        corners = patch.get_path().vertices[::5] + 0.28
        x, y = (axes.transData.transform(corners) / figure.bbox.size).T
        seen = pixels[((1 - y) * len(pixels)).astype(int), (x * pixels.shape[1]).astype(int), :3]
        assert np.mean(np.abs(seen - to_rgb(patch.get_facecolor())).max(axis=1) < 0.02) > 0.9
