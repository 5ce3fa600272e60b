"""The shared small inputs that were once misread, through `add` and `inspect`."""

import pytest

from microbiome_assets.cohorts.adding import add_cohort
from microbiome_assets.cohorts.inspection import inspect_file
from microbiome_assets.cohorts.loading import load_cohort
from microbiome_assets.errors import UserError
from tests.shared_files import shared_file


def case(name):
    return shared_file(f"cases/reading/{name}")


def added(project, name, rank=None, **options):
    folder = case(name)
    if rank:
        (project / "data/a").mkdir(parents=True)
        (project / "data/a/dataset.yaml").write_text(f"rank: {rank}\n")
    files = {key: next(folder.glob(f"{key}.*"), None) for key in ("metadata", "taxonomy")}
    options = {"label": "diagnosis", "case": "CRC", "control": "healthy"} | files | options
    return add_cohort(project, "a.b", abundance=folder / "abundance.tsv", **options).cohort


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("long-table/abundance.tsv", (16, 12)),
        ("plain-file-per-sample/profiles", (4, 12)),
        ("stacked-dotted-lineages/abundance.tsv", (16, 12)),
        ("silva-placeholder-species/abundance.tsv", (16, 11)),
        ("names-ncbi-punctuation/tables", (16, 6)),
        ("names-renamed-species/tables", (16, 12)),
    ],
)
def test_inspect_gives_the_right_counts(name, shape):
    about = inspect_file(case(name))
    assert (about["samples"], about["features"], about["set_aside"]) == (*shape, [])


@pytest.mark.parametrize(
    ("name", "rank", "features"),
    [
        ("host-reads", None, 12),
        ("id-row-second", None, 12),
        ("float-ids", None, 12),
        ("stacked-humann", None, 4),
        ("gtdb-bare-genera", "genus", 12),
        ("homonym-genus", "genus", 13),
        ("rank-numbered-taxonomy", "genus", 11),
    ],
)
def test_add_gives_the_right_counts(tmp_path, name, rank, features):
    views = added(tmp_path, name, rank).samples.measured_views
    expected = {"functions" if "humann" in name else "microbiome": (16, features)}
    assert {view: own.table.shape for view, own in views.items()} == expected


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("mixed-metaphlan-databases/profiles", "mpa_v30.*mpa_vJun23"),
        ("log-table/abundance.tsv", "is transformed"),
        ("no-header/abundance.tsv", "no sample ids"),
    ],
)
def test_refusals_name_the_cause(name, cause):
    with pytest.raises(UserError, match=cause):
        inspect_file(case(name))


def test_a_person_is_one_in_any_spelling(tmp_path):
    assert added(tmp_path, "subject-spelling", subject="person").samples.groups.nunique() == 8


def test_utf8_is_read_as_written():
    assert "'\u226565'" in inspect_file(case("utf8/group.csv"))["values"]


def test_measurements_stay_numbers(tmp_path):
    with pytest.raises(UserError, match="'S000' has '<lod'"):
        added(tmp_path, "values", label="dx", markers="fit")
    found = added(tmp_path, "values", label="dx", markers="age,ca199,fobt,hb").samples.variables
    assert found.iloc[:2].to_numpy().tolist() == [[70, 2, 1, 1.511], [74, 841, 0, 200]]


def test_a_label_and_a_diversity_are_no_taxa(tmp_path):
    cohort = load_cohort(shared_file("cases/traps/label-among-taxa"), tmp_path)
    assert cohort.samples.abundance.shape[1] == 60
    assert {"CRC", "Shannon"} < set(cohort.records.metadata)
