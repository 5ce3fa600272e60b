import numpy as np
import pandas as pd
import pytest

from microbiome_assets.cohorts import loading
from microbiome_assets.cohorts.findings import BlockedError
from microbiome_assets.cohorts.formats.reading import Document
from microbiome_assets.errors import UserError
from tests.cohorts.study_files import GENERA, add, counts, finding, loaded, metadata, written


def with_manifest(folder, table, samples, more=""):
    folder.mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / "a.csv")
    samples.to_csv(folder / "m.csv", index=False)
    label = "label: {column: status, case: sick, control: well}"
    written(
        folder, f"version: 1\nabundance: a.csv\nmetadata: m.csv\n{label}\n{more}", "cohort.yaml"
    )
    return folder


def assembled(folder, **settings):
    if settings:
        written(
            folder, f"{(folder / 'cohort.yaml').read_text()}\nsettings: {settings}", "cohort.yaml"
        )
    return loading.read_cohort(folder)


def test_every_sample_is_in_the_cohort_or_listed_with_its_reason(tmp_path):
    table, samples = counts(18), metadata(counts(19).index).drop(17).assign(site="stool")
    table.loc["P12"] = 0
    samples.loc[[13, 14], "status"] = ["adenoma", "NA"]
    samples.loc[15, "site"] = "saliva"
    samples.loc[16, "status"] = " SICK."
    assembly = assembled(with_manifest(tmp_path, table, samples, "filter: {site: stool}"))
    assert assembly.left_out == {
        "P12": "empty profile",
        "P13": "neither case nor control (adenoma)",
        "P14": "no label",
        "P15": "outside the filter",
        "P17": "no metadata",
        "P18": "no profile",
    }
    assert list(assembly.cohort.samples.ids) == [*table.index[:12], "P16"]
    assert list(assembly.cohort.unlabelled.ids) == ["P14"]
    assert list(assembly.cohort.others.ids) == ["P13"]
    diagnoses = assembly.cohort.records.diagnoses
    assert diagnoses[["P00", "P13", "P14"]].tolist() == ["sick", "adenoma", ""]
    failed = {found.check for found in assembly.findings if not found.passed}
    assert failed == {"samples_joined", "empty_samples"}


@pytest.mark.parametrize(
    ("check", "change"),
    [
        ("ids_in_common", lambda samples: samples.assign(sample="Q" + samples["sample"])),
        ("both_classes", lambda samples: samples.assign(status="sick")),
        ("enough_samples", lambda samples: samples.iloc[:9]),
    ],
)
def test_blocking_checks(tmp_path, check, change):
    assembly = assembled(with_manifest(tmp_path, counts(), change(metadata(counts().index))))
    assert assembly.cohort is None
    assert [
        found.check
        for found in assembly.findings
        if found.severity == "blocking" and not found.passed
    ] == [check]


def test_duplicate_metadata_ids_block_unless_the_filter_parts_them(tmp_path):
    samples = metadata(counts().index)
    twice = pd.concat([samples.assign(kit="16S", status="other"), samples.assign(kit="shotgun")])
    with pytest.raises(BlockedError, match="duplicate sample ids: 'P00'"):
        add(tmp_path, samples=twice)
    assert len(add(tmp_path, samples=twice, filter={"kit": ["shotgun"]}).cohort) == 12


def test_subjects_and_duplicate_profiles_share_a_group(tmp_path):
    table, samples = counts(17), metadata(counts(17).index)
    table.loc["P05"] = table.loc["P02"] * 3
    samples["person"] = ["a", "NA", "a", "NA", *"bcdefghijkl", "m", "m"]
    samples.loc[16, "status"] = ""
    assembly = add(tmp_path, table, samples, subject="person")
    groups = assembly.cohort.samples.groups
    assert list(groups.index[groups.duplicated(keep=False)]) == ["P00", "P02", "P05"]
    assert "P02 = P05" in finding(assembly, "duplicate_profiles").message
    assert "one is a case and one a control" in finding(assembly, "duplicate_profiles").message
    assert assembly.cohort.unlabelled is None


@pytest.mark.parametrize(
    ("column", "values", "options", "people"),
    [
        ("host_subject_id", [f"h{n // 2}" for n in range(24)], {}, 12),
        ("Patient ID", [f"h{n // 2}" for n in range(24)], {"subject": "sample_id"}, 24),
        ("patient", ["yes", "no"] * 12, {}, 24),
    ],
)
def test_a_column_that_plainly_names_people_groups_them(tmp_path, column, values, options, people):
    samples = metadata(counts(24).index).assign(**{column: values})
    assembly = add(tmp_path, counts(24), samples, **options)
    assert assembly.cohort.samples.groups.nunique() == people
    found = finding(assembly, "duplicate_profiles")
    assert (column in found.message) == (not found.passed) == (people < 24)


@pytest.mark.parametrize("are_counts", [True, False])
def test_runs_of_one_sample_are_merged(tmp_path, are_counts):
    runs = counts(24) if are_counts else counts(24).div(counts(24).sum(axis=1), axis=0)
    samples = pd.concat([metadata([f"S{n}" for n in range(12)])] * 2).assign(run=runs.index)
    samples = samples.rename(columns={"sample": "sample_id"})
    add(tmp_path, runs, samples, sample="sample_id")
    total = runs.to_numpy()[:12] + runs.to_numpy()[12:]
    merged = loaded(tmp_path).samples.abundance
    assert list(merged.index) == [f"S{n}" for n in range(12)]
    assert np.allclose(merged, total if are_counts else total / 2)


def test_runs_of_one_sample_must_agree_on_the_label(tmp_path):
    samples = metadata(counts(24).index).assign(tube=[f"T{n // 2}" for n in range(24)])
    with pytest.raises(BlockedError, match="'T0' names several metadata rows that differ"):
        add(tmp_path, counts(24), samples, sample="tube")


def test_metadata_files_are_joined_by_id_and_the_first_keeps_a_name(tmp_path):
    second = pd.DataFrame({"bmi": range(20, 32), "age": 1, "ID": counts().index}).iloc[::-1]
    files = [tmp_path / "m.csv", written(tmp_path, second.to_csv(index=False), "more.csv")]
    add(tmp_path, metadata=files, exposures="age,BMI,age (2)")
    assert loaded(tmp_path).samples.exposures.loc["P03"].tolist() == [43, 23, 1]


def test_the_rank_setting_sums_the_taxa(tmp_path):
    folder = with_manifest(tmp_path, counts(), metadata(counts().index))
    samples = assembled(folder, rank="genus").cohort.samples
    assert tuple(samples.abundance) == GENERA
    assert (samples.abundance["Dorea"] == counts().filter(like="Dorea").sum(axis=1)).all()
    assert samples.lineages["Dorea"] == "g__Dorea"
    with pytest.raises(UserError, match="name the family"):
        written(
            folder, (folder / "cohort.yaml").read_text().replace("genus", "family"), "cohort.yaml"
        )
        assembled(folder)


def test_covariates_subgroups_and_all_metadata_are_kept_and_are_no_predictors(tmp_path):
    samples = metadata(counts(14).index).assign(stage=["I", "II"] * 7, plate="p1")
    samples.loc[12, "status"] = "adenoma"
    add(tmp_path, counts(14), samples, covariates="age", subgroups="stage")
    cohort = loaded(tmp_path)[[0, 1]]
    assert list(cohort.samples.views) == ["microbiome"]
    assert cohort.covariates["age"].tolist() == [40, 41]
    assert cohort.subgroups["stage"].tolist() == ["i", "ii"]
    assert cohort.metadata["plate"].tolist() == ["p1", "p1"]
    assert cohort.records.covariates.loc["P12", "age"] == 52


def test_another_diagnosis_cannot_change_or_spoil_a_variable(tmp_path):
    samples = metadata(counts(14).index).astype(str)
    samples.loc[12, ["status", "age"]] = "adenoma", "elderly"
    add(tmp_path, counts(14), samples, exposures="age")
    assert loaded(tmp_path).samples.exposures["age"].tolist() == [*range(40, 52), 53]


@pytest.mark.parametrize("percent", [False, True])
def test_runs_of_whole_percentages_are_averaged_and_of_counts_added(tmp_path, percent):
    table = counts(24)
    table = (100 * table.div(table.sum(axis=1), axis=0)).round() if percent else table
    samples = metadata(table.index).assign(tube=[f"T{n % 12}" for n in range(24)])
    cohort = add(tmp_path, table, samples, sample="tube").cohort
    merged = table.iloc[[0, 12]].agg("mean" if percent else "sum")
    assert cohort.samples.abundance.loc["T0"].tolist() == merged.tolist()
    assert cohort.samples.is_counts != percent


def test_subcohorts_can_be_listed_in_the_manifest(tmp_path):
    lists = "subcohorts: {matched: [P00, P01, absent], unmatched: [P02, P03]}"
    assembly = assembled(with_manifest(tmp_path, counts(), metadata(counts().index), lists))
    listed = assembly.subcohorts.groupby("subcohort")["sample_id"].agg(list).to_dict()
    assert listed == {"matched": ["P00", "P01"], "unmatched": ["P02", "P03"]}


def test_a_file_that_cohorts_share_is_parsed_once_until_it_changes(tmp_path, monkeypatch):
    table = counts(24).assign(status=["sick", "well"] * 12, study=np.repeat(["a", "b"], 12))
    table.T.to_csv(tmp_path / "all.csv")
    for study in "ab":
        (tmp_path / study).mkdir()
        label = "label: {column: status, case: sick, control: well}"
        text = f"version: 1\nabundance: ../all.csv\nfilter: {{study: {study}}}\n{label}"
        written(tmp_path / study, text, "cohort.yaml")
    opened, open_document = [], Document.open
    monkeypatch.setattr(Document, "open", lambda *file: opened.append(file) or open_document(*file))
    cohorts = [loading.load_cohort(tmp_path / study, tmp_path / "cache") for study in "aba"]
    assert len(opened) == 1
    assert list(cohorts[1].samples.ids) == list(table.index[12:])
    pd.testing.assert_frame_equal(cohorts[0].samples.abundance, cohorts[2].samples.abundance)
    table.iloc[1:].T.to_csv(tmp_path / "all.csv")
    assert len(loading.load_cohort(tmp_path / "a", tmp_path / "cache")) == 11
