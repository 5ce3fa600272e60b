import shutil

import pandas as pd
import pytest
import yaml

from microbiome_assets.cohorts.adding import add_cohort
from microbiome_assets.cohorts.views import MARKERS
from microbiome_assets.errors import UserError
from tests.cohorts.study_files import LABEL, SPECIES, add, counts, loaded, metadata, written


def test_files_are_copied_as_they_are_beside_a_short_manifest(tmp_path):
    add(tmp_path, exposures="AGE")
    folder = tmp_path / "data/study/one"
    assert (folder / "a.csv").read_bytes() == (tmp_path / "a.csv").read_bytes()
    assert yaml.safe_load((folder / "cohort.yaml").read_text()) == {
        "version": 1,
        "abundance": "a.csv",
        "metadata": "m.csv",
        "label": {"column": "status", "case": ["sick"], "control": ["well"]},
        "exposures": ["age"],
    }


def test_an_existing_cohort_is_never_touched(tmp_path):
    add(tmp_path)
    with pytest.raises(UserError, match="exists already"):
        add(tmp_path, counts(seed=1))
    assert (loaded(tmp_path).samples.abundance == counts()).all().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": None}, r"--label(.|\n)*'status': 'sick' \(6\), 'well' \(6\)\n  'age'"),
        ({"label": "state"}, "no column 'state'"),
        ({"case": None}, r"'sick' \(6\), 'well' \(6\)"),
        ({"case": "sick,ill"}, "No sample has the case value 'ill'"),
        ({"case": "well"}, "as a case and as a control"),
        ({"exposures": "bmi"}, "no column 'bmi'. Choose from: .*'age'"),
        ({"exposures": "status"}, "is the label"),
        ({"exposures": "age", "markers": "age"}, "listed twice"),
        ({"subject": "person"}, "no column 'person'"),
        (
            {"filter": {"status": ["other"]}},
            r"No sample passes the filter: status has 'sick' \(6\)",
        ),
        ({"metadata": None}, "holds no metadata"),
        ({"abundance": None}, "--abundance"),
        ({"taxonomy": "absent.tsv"}, "no file absent.tsv"),
        ({"ena": "../../elsewhere"}, "not a study's accession"),
    ],
)
def test_a_mistake_gives_the_choices_and_leaves_nothing_behind(tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        add(tmp_path, **options)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "m.csv"]


def test_a_full_disk_leaves_nothing_behind(tmp_path, monkeypatch):
    def fail(_, target):
        target.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(shutil, "copyfile", fail)
    with pytest.raises(OSError, match="No space"):
        add(tmp_path)
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("key", ["one", "a.b.c", "../a.b", "a./b", "a.b\n"])
def test_a_key_cannot_leave_the_data_folder(tmp_path, key):
    with pytest.raises(UserError, match="not a cohort's key"):
        add_cohort(tmp_path, key, abundance=tmp_path)


def test_files_of_one_name_are_both_kept(tmp_path):
    (tmp_path / "other").mkdir()
    add(tmp_path, metadata=written(tmp_path / "other", metadata(counts().index).to_csv(), "a.csv"))
    assert len(loaded(tmp_path)) == 12


def test_one_table_can_hold_everything(tmp_path):
    table = counts().assign(y=[1, 0] * 6, crp=2.5)
    add(tmp_path, table, metadata=None, label="y", case="1", control="0", markers="crp")
    cohort = loaded(tmp_path)
    assert list(cohort.samples.abundance) == SPECIES
    assert (cohort.label.sum(), cohort.samples.table(MARKERS)["crp"].mean()) == (6, 2.5)


def test_one_workbook_can_hold_everything(tmp_path):
    path = tmp_path / "study.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["Read me"]}).to_excel(book, sheet_name="Notes", index=False)
        metadata(counts().index).to_excel(book, sheet_name="People", index=False)
        counts().T.to_excel(book, sheet_name="Counts")
    add_cohort(tmp_path, "study.one", abundance=path, metadata=path, **LABEL)
    assert (loaded(tmp_path).samples.abundance == counts()).all().all()


def test_values_that_yaml_would_change_stay_text(tmp_path):
    samples = metadata(counts().index).assign(status=["no", "010, late"] * 6)
    add(tmp_path, samples=samples, case="010, late", control="no")
    assert loaded(tmp_path).label.tolist() == [0, 1] * 6
