"""Files that are damaged or past a limit."""

import gzip
import io

import numpy as np
import openpyxl
import pytest

from microbiome_assets.cohorts import limits
from microbiome_assets.cohorts.formats.containers import unpacking
from microbiome_assets.cohorts.inspection import inspect_file
from microbiome_assets.errors import UserError
from tests.cohorts.study_files import counts, profiles_of, written
from tests.cohorts.test_layouts import hdf5, kraken_reports, zipped

TABLE = "taxon,S1\nBlautia obeum,2\n"


def test_no_cut_through_a_table_gives_wrong_rows_unnoticed(tmp_path):
    text = counts(3).T.to_csv()
    for end in range(len(text) // 2, len(text)):
        if text[:end].rsplit("\n", 1)[-1].count(",") < 3 and text[end - 1] != "\n":
            with pytest.raises(UserError, match="cut short"):
                profiles_of(tmp_path, text[:end])


def test_a_report_cut_in_its_last_cell_is_refused(tmp_path):
    lines = kraken_reports(counts())["P00.kraken2.report.txt"].splitlines()
    with pytest.raises(UserError, match="fewer reads than its root"):
        profiles_of(tmp_path, "\n".join(lines[:9])[:-2])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-9], "cut short"),
        (counts().to_parquet()[:-20], "cut short"),
        (TABLE.encode() + bytes(99), "half-copied"),
        (b'taxon,S1\n"Dorea prima,1\nBlautia obeum,2\n', "open quote"),
        (
            b"taxon,S1\nDorea prima,1\nBlautia,obeum,2\nDorea tertia,1\n",
            "line 3, has a value outside",
        ),
        (b"<!DOCTYPE html><html></html>", "web page"),
        (zipped({"a.csv": "1", "b.csv": "2"}), "must hold one table"),
        (zipped({"id/metadata.yaml": "type: Phylogeny[Rooted]"}), r"Phylogeny\[Rooted\]"),
        (b'{"rows": []}', "not a whole BIOM"),
        (b'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "entities"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_files_are_refused_with_the_cause(tmp_path, data, message):
    with pytest.raises(UserError, match=message):
        inspect_file(written(tmp_path, data))


def test_random_bytes_never_crash(tmp_path):
    random = np.random.default_rng(0)
    alphabet = np.frombuffer(b'\t\t,,;\n\n\r"# 0011.-abS_|\xe9', np.uint8)
    outcomes = set()
    for _ in range(300):
        try:
            data = random.choice(alphabet, random.integers(1, 40)).tobytes()
            outcomes.add(inspect_file(written(tmp_path, data))["kind"])
        except UserError:
            outcomes.add("refused")
    assert "refused" in outcomes


@pytest.mark.parametrize(
    ("limit", "value", "data"),
    [
        ("bytes", 5000, gzip.compress(bytes(10**6))),
        ("bytes", 5000, zipped({"a": bytes(6000)})),
        ("archive members", 1, zipped({"a": "1", "b": "2"})),
        ("samples", 11, counts().to_csv()),
        ("features", 11, counts(3).to_csv()),
        ("lines", 5, counts().to_csv()),
        ("cells", 100, counts().to_csv()),
        ("cells", 100, counts().to_parquet()),
        ("cells", 100, hdf5(counts())),
        ("bytes of XML", 10, "<SAMPLE_SET></SAMPLE_SET>"),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_limits(tmp_path, monkeypatch, limit, value, data):
    monkeypatch.setitem(limits.LIMITS, limit, value)
    with pytest.raises(UserError, match=f"limit of {value:,} {limit}"):
        inspect_file(written(tmp_path, data))


def test_a_large_compressed_file_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "_HELD_UNMEASURED", 100)
    table = profiles_of(tmp_path, gzip.compress(counts().to_csv().encode())).table
    assert (table == counts()).all().all()


def test_a_far_off_cell_is_refused_before_the_sheet_is_loaded(tmp_path):
    workbook, stream = openpyxl.Workbook(), io.BytesIO()
    workbook.active["A1"] = workbook.active["XFD100000"] = 1
    workbook.save(stream)
    with pytest.raises(UserError, match="cells"):
        inspect_file(written(tmp_path, stream.getvalue()))
