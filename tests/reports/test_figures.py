import io
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from PIL import Image

from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.reports.charts import (
    across_cohorts,
    biomarkers,
    community,
    comparisons,
    exposures,
    modules,
    performance,
)
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.figures import ASSET_CHARTS, asset_figure
from tests.reports.analysed import AWKWARD, cohort_tables, dataset_tables

NAMED = [
    biomarkers.biomarkers_chart,
    biomarkers.heat_map_chart,
    community.volcano_chart,
    community.top_taxa_chart,
    community.confounding_chart,
    comparisons.leakage_chart,
    comparisons.models_chart,
    exposures.mediation_chart,
    exposures.exposure_network_chart,
    exposures.exposure_predictability_chart,
    modules.module_chart,
    modules.module_status_chart,
    performance.roc_chart,
    performance.single_variables_chart,
]


def drawn_texts(figure, monkeypatch):
    """The words that reach the paper, each with its box."""
    seen, draw = [], Text.draw

    def recording(text, renderer):
        if text.get_visible() and text.get_text():
            seen.append((text.get_text(), text.get_window_extent(renderer)))
        draw(text, renderer)

    monkeypatch.setattr(Text, "draw", recording)
    FigureCanvasAgg(figure).draw()
    return seen


@pytest.mark.filterwarnings("ignore:Glyph .* missing")
@pytest.mark.parametrize("chart_of", NAMED, ids=lambda function: function.__name__)
def test_long_names_stay_inside_the_figure_and_apart(chart_of, monkeypatch):
    chart = chart_of(cohort_tables("awkward"))
    assert chart.draw, chart.caption
    figure = chart.figure()
    texts = drawn_texts(figure, monkeypatch)
    page = figure.bbox.padded(1)
    assert [
        words for words, box in texts if not (page.contains(*box.p0) and page.contains(*box.p1))
    ] == []
    pairs = combinations(texts, 2)
    assert [(a, b) for (a, one), (b, other) in pairs if one.padded(-1.5).overlaps(other)] == []


def test_every_asset_has_a_figure():
    assert set(ASSET_CHARTS) == set(STEPS)
    assert asset_figure("something_else", {}) is None


@pytest.mark.parametrize(
    ("asset", "table"),
    [
        ("raw_abundance", {"sample_id": ["a"], "taxon": [0.0]}),
        ("filtered_features", {"sample_id": ["a", "b"]}),
        ("raw_metadata", {"sample_id": ["a", "b"]}),
        ("raw_metadata", {"sample_id": ["a", "b"], AWKWARD: [None, ""]}),
        ("filtered_features", {"sample_id": ["a", "b"], "taxon": [-9.0, -4.0]}),
        ("trained_models", {"model": ["ensemble"], "inputs": "microbiome", "threshold": 0.7}),
        ("cohort_overlap", {"check": ["shared_taxa"], "passed": False}),
        ("raw_ena_runs", {}),
        (
            "raw_ena_samples",
            {"sample_accession": ["a"], "secondary_sample_accession": "b"},
        ),
        ("pooled_model", {"model": ["ensemble"], "inputs": "microbiome+new", "threshold": 0.7}),
        ("cohort_links", {}),
        ("cohort_links", {"cohort_a": ["a", "a"], "cohort_b": ["b", AWKWARD]}),
        ("raw_ena_runs", {"read_count": ["", "3000000", "12000000"]}),
    ],
)
def test_bare_tables_get_a_picture(asset, table):
    name = {
        "cohort_overlap": "findings",
        "cohort_links": "cross_cohort_duplicates",
        "pooled_model": "trained_models",
    }.get(asset, asset)
    image = Image.open(io.BytesIO(asset_figure(asset, {name: pd.DataFrame(table)})))
    assert np.asarray(image.convert("L")).min() < 100


def test_words_for_missing_count_as_gaps_in_raw_metadata():
    table = pd.DataFrame({"sample_id": list("abcd"), "smoker": ["NA", "", None, "no"]})
    chart = ASSET_CHARTS["raw_metadata"]({"raw_metadata": table})
    assert chart.numbers["completeness"]["missing"].tolist() == [3]


def test_names_stay_text_in_well_formed_svg_and_keep_their_ids():
    svg = ElementTree.fromstring(community.top_taxa_chart(cohort_tables("awkward")).svg())
    text = "".join("".join(svg.itertext()).split())
    names = re.findall(re.escape("".join(canvas.one_line(AWKWARD).split())) + r"\[otu_\d+\]", text)
    assert len(set(names)) == community.MOST_TAXA


def test_a_figure_is_the_same_in_any_thread_and_under_any_settings():
    chart = performance.roc_chart(cohort_tables("awkward"))
    expected = chart.svg(), chart.png()
    with matplotlib.rc_context({"font.size": 30}), ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: (chart.svg(), chart.png()), range(2))) == [expected] * 2
        assert matplotlib.rcParams["font.size"] == 30


def test_a_chart_is_saved_by_its_suffix(tmp_path):
    chart = community.shannon_chart(cohort_tables("awkward"))
    for suffix in ("svg", "pdf", "png", "csv"):
        chart.save(tmp_path / f"shannon.{suffix}")
    assert Image.open(tmp_path / "shannon.png").width == 600 * canvas.COLUMN
    assert b"/FontFile2" in (tmp_path / "shannon.pdf").read_bytes()
    saved = pd.read_csv(tmp_path / "shannon.csv")["shannon"]
    np.testing.assert_allclose(saved, cohort_tables("awkward")["sample_diversity"]["shannon"])
    with pytest.raises(UserError, match=r"\.svg"):
        chart.save(tmp_path / "shannon.docx")


def test_any_taxon_has_the_picture_of_its_own_module():
    tables = cohort_tables("awkward")
    taxa = tables["taxon_modules"]
    assert taxa["module"].max() >= 1
    for taxon, module in taxa.groupby("module").tail(2)[["taxon", "module"]].to_numpy():
        chart = modules.module_chart(tables, taxon[-8:].upper(), most=4)
        assert set(chart.numbers["module_taxa"]["module"]) == {module}
        if module == 0:
            assert "is in no module" in chart.caption
        else:
            names = chart.figure().axes[0].texts
            assert len(names) == 4
            assert [n.get_text()[-8:] for n in names if n.get_weight() == "bold"] == [taxon[-8:]]
    with pytest.raises(UserError, match="Several taxa match"):
        modules.module_chart(tables, "Candidatus")
    with pytest.raises(UserError, match="min_prevalence"):
        modules.module_chart(tables, "Bacteroides fragilis")


def test_the_matrix_has_training_cohorts_in_rows():
    tables, _ = dataset_tables(3)
    cell = tables["cross_cohort_metrics"].query(
        "train == 'site0' and test == 'site2' and inputs == 'microbiome' and metric == 'auroc'"
    )
    axes = across_cohorts.matrix_chart(tables).figure().axes[0]
    shown = {text.get_position()[::-1]: text.get_text() for text in axes.texts}
    assert max(shown) == (3, 2)
    assert shown[0, 2] == f"{cell['value'].item():.2f}"
    assert not any(patch.get_path().contains_point((1, 1)) for patch in axes.patches)


def test_the_audit_marks_what_a_leak_adds_to_the_strict_score():
    table = pd.DataFrame(
        {
            "model": "random_forest",
            "protocol": ["strict", "selection_on_all"] * 2,
            "labels": ["real", "real", "shuffled", "shuffled"],
            "auroc": [0.77, 0.86, 0.52, 0.81],
        }
    ).assign(low=np.nan, high=np.nan)
    axes = comparisons.leakage_chart({"leakage_audit": table}).figure().axes[0]
    earned, leaked = (
        [s[:, 0].tolist() for s in bars.get_segments() if len(s)] for bars in axes.collections[1:3]
    )
    assert earned == [[0.5, 0.77]] * 2
    assert leaked == [[0.77, 0.77], [0.77, 0.86]]
    assert [text.get_text() for text in axes.texts if text.get_position()[1] == 2][1:] == [
        "0.86",
        "0.81",
    ]


def test_the_roc_curve_of_another_model_can_be_drawn():
    tables = dict(cohort_tables("null"))
    own = tables["predictions"].query("inputs == 'microbiome'")
    perfect = own.assign(model="moco_gcn", probability=own["label"].astype(float))
    tables["predictions"] = pd.concat([tables["predictions"], perfect])
    assert (performance.roc_chart(tables, "moco_gcn").numbers["roc"]["sensitivity"] == 1).all()
    with pytest.raises(UserError, match="random_forest and moco_gcn"):
        performance.roc_chart(tables, "svm")
