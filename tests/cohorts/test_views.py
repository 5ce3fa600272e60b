import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from microbiome_assets.checks.overlap.views import shared_view_findings
from microbiome_assets.checks.pooling import choose_cohorts
from microbiome_assets.cli.main import app
from microbiome_assets.cohorts.cohort import Cohort, pool
from microbiome_assets.cohorts.formats.profiles import Hints
from microbiome_assets.cohorts.inspection import inspect_file
from microbiome_assets.cohorts.manifest import Source, read_manifest
from microbiome_assets.cohorts.new_samples import read_new_samples
from microbiome_assets.cohorts.people.links import find_links
from microbiome_assets.cohorts.remote.sources import MIRROR_VARIABLE, locate
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.digests import checksum
from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.storage.parts import read_part, write_part
from microbiome_assets.stats.giveaways import giveaways_of
from tests.cohorts.study_files import add, counts, finding, loaded, metadata, profiles_of, written
from tests.real_cohorts import real_cohort

IDS = counts(30).index
ACIDS = ["acetate", "butyrate", "propionate", "valine", "glucose", "Total bile acid", "PC 34:1"]


def amounts(features=24, seed=1):
    values = np.random.default_rng(seed).lognormal(4, 1, (len(IDS), features)).round(3)
    return pd.DataFrame(values, IDS, [f"m{number}" for number in range(features)])


def add_view(project, view, samples=None, **options):
    file = written(project, view if isinstance(view, str) else view.to_csv(), "v.csv")
    samples = metadata(IDS) if samples is None else samples
    return add(project, counts(30), samples, views={"acids": file}, **options)


@pytest.mark.parametrize(
    ("change", "scale"),
    [
        (lambda x: x, "concentration"),
        (lambda x: x / 100, "concentration"),
        (lambda x: (1000 * x).round(), "concentration"),
        (lambda x: x.div(x.sum(axis=1), axis=0) * 1e6, "compositional"),
        (lambda x: (x / 30).round(), "compositional"),
        (np.log2, "transformed"),
        (lambda x: (x - x.mean()) / x.std(), "transformed"),
    ],
)
@pytest.mark.parametrize("turned", [False, True])
def test_a_view_keeps_its_values_and_shows_its_scale(tmp_path, change, scale, turned):
    table = change(amounts())
    add_view(tmp_path, table.iloc[::-1].T if turned else table.iloc[::-1])
    view = loaded(tmp_path).samples.views["acids"]
    assert view.scale == scale
    np.testing.assert_allclose(view.table, table)


def test_a_scale_can_be_set_but_not_against_the_values(tmp_path):
    with pytest.raises(UserError, match="negative values, so its scale cannot be concentration"):
        add_view(tmp_path, amounts() - 50, scales={"acids": "concentration"})
    add_view(tmp_path, amounts(), scales={"acids": "compositional"})
    assert loaded(tmp_path).samples.views["acids"].scale == "compositional"


def test_a_laboratory_export_with_annotations_limits_and_gaps(tmp_path):
    table = amounts(7).set_axis(ACIDS, axis=1).T.astype(object)
    table.iloc[0, :20], table.iloc[1, 0] = "<LOD", "NA"
    table.insert(0, "m/z", np.arange(7) + 60.02)
    table.insert(0, "Class", "organic")
    profiles = profiles_of(tmp_path, table.rename_axis("Compound").to_csv())
    assert (profiles.kind, profiles.scale) == ("metabolites", "concentration")
    assert (list(profiles.table.index), list(profiles.table.columns)) == (list(IDS), ACIDS)
    assert (profiles.table["acetate"] == 0).sum() == 20
    assert profiles.table.isna().sum().sum() == 1


def test_a_long_table_leaves_what_it_does_not_list_unmeasured(tmp_path):
    table = np.log(amounts() / 60)
    rows = table.rename_axis("sample").reset_index().melt("sample", var_name="compound")
    add_view(tmp_path, rows.iloc[1:].to_csv(index=False))
    table.iloc[0, 0] = np.nan
    np.testing.assert_allclose(loaded(tmp_path).samples.table("acids"), table)


def test_samples_named_after_treatments_do_not_make_taxa_metabolites(tmp_path):
    table = counts().rename(columns=lambda name: name.split()[0] + name[-3:])
    table.index = [f"{food}_{n}" for food in ("Saline", "Glucose") for n in range(6)]
    assert profiles_of(tmp_path, table.to_csv(), samples_in="rows").kind == "taxa"


@pytest.mark.parametrize(
    ("view", "problem"),
    [
        (amounts().rename(lambda id: f"other {id}x").rename_axis("sample"), "no sample ids in"),
        (pd.concat([amounts(), amounts()[:1]]), "duplicate sample ids"),
        (amounts().astype(object).mask(np.eye(30, 24, 23, dtype=bool), "high"), "not a number"),
    ],
)
def test_a_faulty_view_is_refused_and_nothing_is_added(tmp_path, view, problem):
    with pytest.raises(UserError, match=problem):
        add_view(tmp_path, view)
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("name", ["microbiome", "Exposome", "a+b", "../a", "metadata"])
def test_a_view_needs_a_name_of_its_own(tmp_path, name):
    with pytest.raises(UserError, match="cannot be the name of a further view"):
        add(tmp_path, views={name: written(tmp_path, amounts().to_csv())})


def test_samples_that_lack_a_view_are_kept_and_stored(tmp_path):
    samples = metadata(IDS).assign(tube=[f"T{900 - n}" for n in range(30)])
    assembly = add_view(tmp_path, amounts().set_axis(samples["tube"]).iloc[6:], samples)
    cohort = assembly.checked()
    assert len(cohort) == 30
    assert "6 of 30 samples lack it" in finding(assembly, "views_joined").message
    assert not giveaways_of(cohort.samples, cohort.label)
    write_part(tmp_path, "cohort", cohort)
    stored = read_part(tmp_path, "cohort").samples.views["acids"]
    np.testing.assert_array_equal(stored.table, amounts().iloc[6:].reindex(IDS))


def test_a_view_whose_absence_or_gaps_tell_the_label_is_a_giveaway(tmp_path):
    cohort = add_view(tmp_path, amounts().iloc[::2]).checked()
    reason = "missing for 0 of 15 cases and 15 of 15 controls"
    assert giveaways_of(cohort.samples, cohort.label) == {"acids": reason}
    panels = amounts()
    panels.iloc[::2, :10] = np.nan
    samples = cohort.samples.with_view("acids", panels, "concentration")
    assert "its gaps" in giveaways_of(samples, cohort.label)["acids"]


def test_the_label_and_a_repeated_measurement_are_found_in_a_view(tmp_path):
    table = amounts().assign(code=np.resize([2, 1], 30), age=50)
    table.iloc[2] = table.iloc[0]
    samples = add_view(tmp_path, table).checked().samples
    assert list(samples.table("acids").columns) == list(amounts().columns)
    assert samples.groups.nunique() == 29
    assert samples.groups["P00"] == samples.groups["P02"]


def test_a_folder_of_humann_profiles_gives_their_totals(tmp_path):
    (folder := tmp_path / "humann").mkdir()
    for id, row in amounts(3).iterrows():
        lines = [f"# Pathway\t{id}_Abundance", "UNMAPPED\t900.5"]
        for number, value in enumerate(row[: 2 + (id == "P00")]):
            lines += [f"PWY-{number}: x\t{value}", f"PWY-{number}: x|g__Dorea.s__Dorea_prima\t1"]
        written(folder, "\n".join(lines) + "\n", f"{id}_pathabundance.tsv")
    add(tmp_path, counts(30), metadata(IDS), views={"pathways": folder})
    view = loaded(tmp_path).samples.views["pathways"]
    assert view.scale == "compositional"
    np.testing.assert_allclose(view.table.iloc[:, :2], amounts(3).iloc[:, :2])
    assert (view.table["PWY-2: x"] > 0).sum() == 1


def test_views_alone_make_a_cohort_of_everyone_who_has_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    metadata(IDS).to_csv("m.csv", index=False)
    amounts().iloc[4:].to_csv("a.csv")
    np.log(amounts(seed=2) / 60).iloc[:-4].T.to_csv("b.csv")
    line = "add x.y --view acids=a.csv --view lipids=b.csv --metadata m.csv --label status"
    output = CliRunner().invoke(app, f"{line} --case sick --control well".split()).output
    assert "15 cases and 15 controls, acids: 24, lipids: 24" in output
    assert "lipids (transformed, in 26 samples)" in output
    assert "taxa" not in output
    assert list(read_manifest(tmp_path / "data/x/y").views) == ["acids", "lipids"]
    assert inspect_file(tmp_path / "b.csv", metadata=tmp_path / "m.csv")["scale"] == "transformed"


def test_a_view_may_hold_the_metadata_of_a_cohort_without_taxa(tmp_path):
    table = metadata(IDS).set_index("sample").join(amounts())
    file = written(tmp_path, table.to_csv(), "v.csv")
    cohort = add(tmp_path, abundance=[], metadata=[], views={"acids": file}, exposures="age")
    shapes = {name: view.table.shape for name, view in cohort.checked().samples.views.items()}
    assert shapes == {"acids": (30, 24), "exposome": (30, 1)}


def site(name, view=None, scale="concentration", taxa=True):
    samples = Samples.of(counts(30).iloc[:, : 12 * taxa], origin=name)
    samples = samples if view is None else samples.with_view("acids", view, scale)
    return Cohort(name, samples, pd.Series(np.resize([1, 0], 30), IDS))


def test_cohorts_pool_the_features_that_they_share():
    cohorts = [site("a", amounts()), site("b", amounts(seed=2).iloc[:, :7:-1]), site("c")]
    view = pool(cohorts).samples.views["acids"]
    assert view.table.shape == (90, 16)
    assert view.present.tolist() == [True] * 60 + [False] * 30
    assert view.table.loc["b/P03", "m9"] == amounts(seed=2).loc["P03", "m9"]
    assert shared_view_findings(cohorts)["a"].passed
    in_other_unit = shared_view_findings([cohorts[0], site("b", 1000 * amounts())])["a"]
    assert "different units" in in_other_unit.message


def test_parts_of_a_whole_pool_as_shares_in_any_unit():
    tables = {"a": amounts(), "b": 1000 * amounts(20)}
    view = pool([site(n, t, "compositional") for n, t in tables.items()]).samples.table("acids")
    np.testing.assert_allclose(view.sum(axis=1), 1)
    assert view.loc["b/P00", "m23"] == 0


@pytest.mark.parametrize(
    ("other", "why"),
    [
        (site("b", amounts().add_suffix("x")), "share only 0 of at least 24"),
        (site("b", np.log(amounts()), "transformed"), "its scale is concentration in 'a'"),
        (site("b"), "only 'a' has it"),
    ],
)
def test_a_view_that_cannot_be_pooled_is_left_out_with_the_reason(other, why):
    cohorts = [site("a", amounts()), other]
    assert list(pool(cohorts).samples.views) == ["microbiome"]
    found = shared_view_findings(cohorts)["b"]
    assert not found.passed
    assert why in found.message


def test_cohorts_without_taxa_are_pooled_only_on_a_common_view():
    a, b = (site(name, amounts(), taxa=False) for name in "ab")
    assert choose_cohorts([a, b, site("c", amounts().add_suffix("x"), taxa=False)]).names == [*"ab"]
    assert choose_cohorts([a, site("d")]).names == ["d"]


def test_new_samples_bring_their_views_on_the_trained_scale():
    views, scales = {"acids": amounts().iloc[[2, 0]]}, {"acids": "transformed"}
    samples, _ = read_new_samples(counts(30).iloc[:3], views=views, view_scales=scales)
    view = samples.views["acids"]
    assert (view.scale, view.present.tolist()) == ("transformed", [True, False, True])
    np.testing.assert_allclose(view.table.iloc[2], amounts().iloc[2])
    alone, _ = read_new_samples(None, views=views, view_features={"acids": amounts().columns})
    assert (list(alone.views), list(alone.ids)) == (["acids"], ["P02", "P00"])


def test_frames_take_views():
    described = metadata(IDS).set_index("sample")
    options = {"label": "status", "case": "sick", "control": "well", "views": {"acids": amounts()}}
    cohort = Cohort.from_frames(counts(30), described, **options)
    np.testing.assert_allclose(cohort.samples.table("acids"), amounts())


def test_the_mirror_tells_files_of_one_name_by_their_checksums(tmp_path, monkeypatch):
    monkeypatch.setenv(MIRROR_VARIABLE, str(tmp_path))
    for folder in (tmp_path, tmp_path / "a", tmp_path / "b"):
        folder.mkdir(exist_ok=True)
        written(folder, folder.name, "mtb.tsv")
    wanted = tmp_path / "b" / "mtb.tsv"
    source = Source(url="https://example.invalid/mtb.tsv", sha256=checksum(wanted))
    assert locate(source, tmp_path, tmp_path / "cache") == wanted
    wanted.write_text("changed")
    with pytest.raises(UserError, match="checksum"):
        locate(source, tmp_path, tmp_path / "cache")


@pytest.mark.parametrize(
    ("key", "cases", "controls", "scale"),
    [
        ("crc_mtb.yachida", 150, 127, "concentration"),
        ("crc_mtb_16s.sinha", 42, 89, "transformed"),
        ("crc_mtb_16s.kim", 36, 102, "transformed"),
    ],
)
def test_the_multiomics_examples(key, cases, controls, scale):
    cohort = real_cohort(key)
    view = cohort.samples.views["metabolites"]
    assert (cohort.label.sum(), len(cohort), view.scale) == (cases, cases + controls, scale)
    assert view.present.all()


def test_samples_that_have_only_a_view_are_kept_apart_from_the_taxa(tmp_path):
    samples = metadata(IDS).assign(tube=[f"T{900 - n}" for n in range(30)])
    taxa, acids = counts(30).iloc[5:].copy(), amounts().set_axis(samples["tube"])
    taxa.iloc[0], acids.iloc[0] = 0, acids.iloc[20]
    view = written(tmp_path, acids.drop(acids.index[1]).to_csv(), "v.csv")
    assembly = add(tmp_path, taxa, samples, views={"acids": view}, exposures="age")
    write_part(tmp_path, "cohort", assembly.checked())
    cohort = read_part(tmp_path, "cohort")
    rest = cohort.without_taxa
    assert list(cohort.samples.ids) == list(IDS[6:])
    assert sorted(rest.samples.ids) == ["P00", "P02", "P03", "P04", "P05"]
    assert list(rest.samples.views) == ["acids", "exposome"]
    assert rest.label.sort_index().tolist() == [1, 1, 0, 1, 0]
    assert rest.samples.table("acids").loc["P03", "m2"] == amounts().loc["P03", "m2"]
    assert rest.samples.groups["P00"] == cohort.samples.groups["P20"]
    assert assembly.left_out == {"P01": "no profile"}
    assert len(assembly.tables().checked_cohort) == 29
    assert "microbiome: 5 of 29 samples lack it" in finding(assembly, "views_joined").message


def test_taxa_whose_absence_tells_the_label_are_kept_out(tmp_path):
    view = written(tmp_path, amounts().iloc[:-1].to_csv(), "v.csv")
    assembly = add(tmp_path, counts(30).drop(IDS[:20:2]), metadata(IDS), views={"acids": view})
    assert list(assembly.checked().samples.views) == ["acids"]
    assert assembly.left_out == {"P29": "only taxa, which are kept out"}
    message = finding(assembly, "label_giveaways").message
    assert "microbiome (missing for 10 of 15 cases and 0 of 15 controls)" in message


def test_a_measurement_in_two_cohorts_links_them_without_any_taxa():
    other = amounts(seed=2)
    other.iloc[7] = amounts().iloc[3]
    links = find_links([site("a", amounts(), taxa=False), site("b", other, taxa=False)])
    assert links.cross_cohort_duplicates.to_numpy().tolist() == [["a", "P03", "b", "P07"]]


SPARSE = amounts().where(amounts(seed=3) > 60, 0)


@pytest.mark.parametrize(
    ("name", "table", "kind"),
    [
        ("peak{}", SPARSE.round(), "metabolites"),
        ("HMDB00000{}", SPARSE.round(), "metabolites"),
        ("C000{}", SPARSE.round(), "metabolites"),
        ("M30{}T45", SPARSE.div(SPARSE.sum(axis=1), axis=0), "metabolites"),
        ("X12{}", amounts(), "features"),
        ("X12{}", (amounts() / 9).round(1), "features"),
        ("X12{}", (1000 * SPARSE).round(), "features"),
        ("feature_{}", SPARSE, "features"),
        ("feature_{}", np.log(amounts() / 60), "features"),
        ("feature_{}", SPARSE.round(), "unknown"),
        ("X12{}", SPARSE.div(SPARSE.sum(axis=1), axis=0), "unknown"),
        ("Otu{}", SPARSE, "taxa"),
        ("Simgenus01 ficta{}", SPARSE, "taxa"),
        ("ASV_{}", SPARSE.round(), "taxa"),
        ("{:032x}", SPARSE, "taxa"),
    ],
)
@pytest.mark.parametrize("samples_in", ["rows", "columns"])
def test_values_tell_what_a_table_holds_where_names_do_not(tmp_path, name, table, kind, samples_in):
    table = table.set_axis([name.format(n + 10) for n in range(24)], axis=1)
    file = written(tmp_path, (table if samples_in == "rows" else table.T).to_csv())
    about = inspect_file(file, Hints(samples_in=samples_in))
    assert (about["features_are"], about["samples"], about["features"]) == (kind, 30, 24)


@pytest.mark.parametrize("form", ["size factors", "common taxa only", "RPKM", "cells a gram"])
def test_normalised_reads_under_mute_names_are_still_taken_for_taxa(tmp_path, form):
    random = np.random.default_rng(0)
    reads = random.poisson(random.lognormal(random.normal(-2, 2, 200), 2, (30, 200)))
    scaled = reads * random.lognormal(0, 0.4, (30, 1))
    values = {
        "size factors": scaled,
        "common taxa only": scaled[:, (reads > 0).mean(axis=0) > 0.5],
        "RPKM": scaled / random.uniform(2, 6, 200),
        "cells a gram": (1e6 * scaled).round(),
    }[form]
    file = written(tmp_path, pd.DataFrame(values, IDS).add_prefix("MGYG0001").to_csv())
    assert inspect_file(file, Hints(samples_in="rows"))["features_are"] == "unknown"


@pytest.mark.parametrize(("unit", "pseudocount"), [(1e-4, 1e-9), (1e-4, 1e-12), (1, 1e-10)])
def test_the_logarithm_of_a_pseudocount_is_no_code_for_missing(tmp_path, unit, pseudocount):
    table = np.log10(unit * SPARSE + pseudocount)
    view = add_view(tmp_path, table).checked().samples.views["acids"]
    np.testing.assert_allclose(view.table, table)


def test_the_user_can_say_that_a_table_holds_taxa_and_a_slip_makes_no_view(tmp_path):
    table = amounts().add_prefix("X")
    assert add(tmp_path, table, metadata(IDS), holds_taxa=True).checked().has_taxa
    assert loaded(tmp_path).has_taxa
    table = SPARSE.round().add_prefix("X")
    (tmp_path / "other").mkdir()
    assert not finding(add(tmp_path / "other", table, metadata(IDS)), "taxa_named").passed
    table.iloc[3, 3] = -4
    with pytest.raises(UserError, match="negative"):
        profiles_of(tmp_path, table.to_csv(), samples_in="rows")


@pytest.mark.parametrize(
    ("table", "code", "scale"),
    [
        (amounts(), -999, "concentration"),
        (amounts(), -1, "concentration"),
        (np.log2(amounts()), -9, "transformed"),
        (np.log(amounts() / 60), -999, "transformed"),
    ],
)
def test_a_code_for_missing_is_no_value(tmp_path, table, code, scale):
    gaps = np.eye(30, 24, dtype=bool)
    assembly = add_view(tmp_path, table.mask(gaps, code))
    view = assembly.checked().samples.views["acids"]
    assert view.scale == scale and f"24 cells hold {code}," in assembly.views[0]["notes"]
    np.testing.assert_allclose(view.table, table.mask(gaps))
