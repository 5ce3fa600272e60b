import subprocess
import sys

import pytest

from microbiome_assets.cohorts.manifest import read_manifest, read_settings
from microbiome_assets.errors import UserError

SMALLEST = "version: 1\nabundance: a.tsv\nlabel: {column: status, case: [yes], control: 010}\n"


def manifest_of(folder, text):
    (folder / "cohort.yaml").write_text(text)
    return read_manifest(folder)


def test_scalars_stay_text_and_short_forms_are_expanded(tmp_path):
    more = "metadata: [m.csv, {path: b.xlsx, sheet: 2}]\nexposures: [age, {column: 1.10}]"
    manifest = manifest_of(tmp_path, SMALLEST + more)
    assert (manifest.label.case, manifest.label.control) == (["yes"], ["010"])
    assert [source.path for source in manifest.sources()] == ["a.tsv", "m.csv", "b.xlsx"]
    assert [recipe["name"] for recipe in manifest.recipes()] == ["age", "1.10"]


def test_a_manifest_overrides_its_dataset(tmp_path):
    (tmp_path / "dataset.yaml").write_text("version: 1\nfolds: 3\nseed: 7\nmodels: [svm]\nrank:\n")
    settings = read_settings(tmp_path, manifest_of(tmp_path, SMALLEST + "settings: {folds: 10}"))
    assert (settings.folds, settings.seed, settings.models) == (10, 7, ("svm",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "`version` is missing"),
        ("- a", "key: value"),
        (SMALLEST.replace(": 1", ": 2"), "version: 1"),
        (SMALLEST + "exposure: [a]", "is it `exposures`"),
        (SMALLEST + "abundance: b.tsv", "line 4.*given twice"),
        (SMALLEST + "markers: [a", "not valid YAML"),
        (SMALLEST + "metadata: https://example.invalid/a.csv", "needs the file's `sha256`"),
        (SMALLEST + "metadata: {url: 'https://example.invalid/a', sha256: ../../a}", "sha256"),
        (SMALLEST + f"metadata: {{url: 'file:///a', sha256: {'a' * 64}}}", "url"),
        (SMALLEST + "ena: ../PRJEB1", "not a study's accession"),
        (SMALLEST + "settings: {folds: 1}", "folds.*greater than"),
        (SMALLEST + "markers: [Status]", "is the label"),
        (SMALLEST + "missing: [&a x" + ", *a" * 99 + "]", "aliases"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        manifest_of(tmp_path, text)


def test_what_status_needs_imports_no_table_library():
    imports = "import microbiome_assets.cli.main, microbiome_assets.pipeline.planning.plan"
    code = f"{imports}; import sys; print({{'numpy', 'httpx'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
