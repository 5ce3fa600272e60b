"""Shared people, clashing taxa and unequal shares of cases must not fool a dataset."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.checks.pooling import choose_cohorts, pooled_members
from microbiome_assets.cohorts.cohort import Cohort, Records, pool
from microbiome_assets.cohorts.loading import load_cohort
from microbiome_assets.cohorts.people.likeness import second_samples
from microbiome_assets.cohorts.people.links import find_links
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.evaluation.cross_cohort import cross_cohort
from microbiome_assets.evaluation.pooled import train_pooled
from microbiome_assets.evaluation.verdicts import dataset_verdict
from microbiome_assets.models.ensemble import Ensemble
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.models.random_forest import RandomForest
from microbiome_assets.pipeline.storage.shelf import Shelf
from microbiome_assets.reports.sections.left_out_rates import left_out_rates, rate_points
from microbiome_assets.stats.basics.auroc import auroc
from tests.projects import bring_up_to_date, make_project
from tests.real_cohorts import real_cohort
from tests.shared_files import shared_file

TAXA = 160
LETTERS = "abcdefghijklmnopqrstuvwxyz"
GENERA = [f"Fict{LETTERS[n // 4 // 26]}{LETTERS[n // 4 % 26]}ella" for n in range(TAXA)]
SPECIES = [f"{genus} {LETTERS[n % 4]}ensis" for n, genus in enumerate(GENERA)]
WORLD = np.random.default_rng(0)
LEVELS = WORLD.normal(0, 1.5, TAXA)
GUILDS = WORLD.normal(0, 0.5, (4, TAXA))


def people(count, seed):
    """Log abundances, in which taxa go together as they do in every cohort."""
    random = np.random.default_rng(seed)
    return LEVELS + random.normal(size=(count, 4)) @ GUILDS + random.normal(0, 1.5, (count, TAXA))


def cohort(name, logs, label=None, *, noise=0.0, names=SPECIES, genera=GENERA, ids=None):
    """With `noise`, a second sample through a profiler that has its own bias for each taxon."""
    random = np.random.default_rng(list(name.encode()))
    logs = logs + noise * (random.normal(size=logs.shape) + random.normal(size=TAXA))
    ids = pd.Index(ids or [f"{name}{row}" for row in range(len(logs))])
    table = pd.DataFrame(np.floor(3 * np.exp(logs)), ids, names)
    lineages = None
    if genera:
        species = [f";s__{taxon}" * (" " in taxon) for taxon in names]
        lineages = pd.Series([f"g__{g}{s}" for g, s in zip(genera, species, strict=True)], names)
    label = np.arange(len(logs)) % 2 if label is None else label
    return Cohort(name, Samples.of(table, lineages=lineages), pd.Series(label, ids))


def pairs(*cohorts):
    links = find_links(cohorts).cross_cohort_duplicates
    return set(zip(links.sample_a, links.sample_b, strict=True))


def verdict_on(*cohorts):
    pooled = choose_cohorts(cohorts)
    members = pooled_members({c.name: c for c in cohorts}, pooled)
    across = cross_cohort(members, None, Settings(), find_links(cohorts))
    sound = type("Sound", (), {"word": "signal"})
    return dataset_verdict(members, dict.fromkeys(pooled.names, sound), pooled, across)


def test_the_verdict_names_the_cohort_whose_classes_come_from_two_papers():
    north, south = cohort("north", people(40, 1)), cohort("south", people(40, 2))
    papers = south.label.map({0: "26408641", 1: "31719139"}).to_frame("PMID")
    reason = verdict_on(north, replace(south, records=Records(metadata=papers))).reason
    assert "In south, cases and controls differ wholly in 'PMID'" in reason


@pytest.mark.parametrize("shared", [1, 12, 40])
def test_second_samples_are_found_without_any_id(shared):
    first = people(40, 1)
    second = np.vstack([first[:shared], people(40 - shared, 2)])
    found = pairs(cohort("a", first), cohort("b", second, noise=0.7))
    assert found == {(f"a{row}", f"b{row}") for row in range(shared)}


def test_strangers_are_not_linked_by_counting_from_one_or_by_their_disease():
    ids, label = [str(number) for number in range(60)], np.repeat([1, 0], 30)
    disease = np.outer(label, np.arange(TAXA) < 30) * 3
    studies = [cohort(n, people(60, s) + disease, label, ids=ids) for s, n in enumerate("abcd", 1)]
    assert pairs(*studies) == set()


def test_a_subject_column_confirms_the_people_whose_profiles_changed():
    first = people(40, 1)
    studies = [cohort("a", first), cohort("b", np.vstack([first[:34], people(6, 2)]), noise=0.7)]

    def with_subjects(study):
        metadata = pd.DataFrame({"who": [f"P{row}" for row in range(40)]}, study.samples.ids)
        return replace(
            study, records=Records(metadata=metadata, roles=pd.Series({"who": "subject"}))
        )

    assert len(pairs(*studies)) == 34
    assert len(pairs(*map(with_subjects, studies))) == 40


def test_people_who_gave_two_samples_are_found_within_a_cohort():
    twice = cohort("a", np.repeat(people(30, 1), 2, axis=0), noise=0.7)
    assert second_samples(twice.samples).tolist() == [[row, row + 1] for row in range(0, 60, 2)]
    assert len(second_samples(cohort("a", people(60, 1)).samples)) == 0


def test_the_same_people_with_three_new_ones_give_no_signal():
    first = people(40, 1)
    second = cohort("b", np.vstack([first, people(3, 2)]), noise=0.7)
    verdict = verdict_on(cohort("a", first), second)
    assert verdict.word == "no_signal"
    assert "Not tested on a, b: too few people" in verdict.reason


@pytest.mark.parametrize(
    ("part", "co_training", "tested"),
    [("unlabelled", True, 37), ("unlabelled", False, 40), ("others", True, 40)],
)
def test_a_frozen_model_is_not_tested_on_profiles_that_it_learned_from(part, co_training, tested):
    test = cohort("b", people(40, 2))
    training = cohort("a", people(40, 1))
    training = replace(training, **{part: cohort("u", people(40, 2)[:3], noise=0.5).samples})
    model = RandomForest(16).fit(training.samples, training.label)
    model.co_training = co_training
    frozen = {"a": {("random_forest", MICROBIOME): model}, "b": {}}
    assert len(pairs(training, test)) == 3
    assert (
        len(cross_cohort([training, test], frozen.get, Settings()).held_out_predictions) == tested
    )


def test_a_profile_of_another_diagnosis_links_its_person():
    training = cohort("a", people(40, 1))
    extra = cohort("x", people(40, 2)[:1], noise=0.3).samples
    extra = replace(extra, groups=pd.Series("a0", extra.ids))
    cohorts = [replace(training, others=extra), cohort("b", people(40, 2))]
    frozen = {
        "a": {
            ("random_forest", MICROBIOME): RandomForest(16).fit(training.samples, training.label)
        },
        "b": {},
    }
    scored = cross_cohort(cohorts, frozen.get, Settings()).held_out_predictions
    assert set(cohorts[1].samples.ids) - set(scored.sample_id) == {"b0"}


def numbered(name, seed, order=None, taxonomy=True):
    """OTUs numbered in this order, or by their size in this study."""
    logs = people(120, seed)
    logs[1::2, :8] += 2
    order = np.argsort(-np.exp(logs).sum(axis=0)) if order is None else order
    names = [f"Otu{number:03}" for number in range(TAXA)]
    genera = [GENERA[taxon] for taxon in order] if taxonomy else None
    return cohort(name, logs[:, order], names=names, genera=genera)


@pytest.mark.parametrize("taxonomy", [True, False])
def test_otus_of_one_clustering_are_pooled_as_they_are(taxonomy):
    order = np.argsort(-LEVELS)
    pooled = choose_cohorts([numbered(n, s, order, taxonomy) for s, n in enumerate("ab", 1)])
    assert (pooled.names, pooled.rank) == (["a", "b"], None)


@pytest.mark.parametrize("order", [None, np.arange(TAXA)])
def test_clashing_otus_are_pooled_by_genus_or_not_at_all(order):
    pooled = choose_cohorts([numbered("a", 1), numbered("b", 2, order)])
    assert (pooled.names, pooled.rank) == (["a", "b"], "genus")
    bare = choose_cohorts([numbered("a", 1, None, False), numbered("b", 2, order, False)])
    assert (bare.names, bare.rank) == (["a"], None)
    assert "OTU numbers" in bare.pooled_cohorts.reason[1]


def test_releases_are_pooled_where_their_names_agree():
    old = [cohort(name, people(30, seed)) for seed, name in enumerate("ab", 1)]
    split = [name + "is" * (n % 2) for n, name in enumerate(SPECIES)]
    pooled = choose_cohorts([*old, cohort("c", people(30, 3), names=split)])
    assert (pooled.names, pooled.rank) == (["a", "b", "c"], "genus")
    moved = [name.replace("Fict", "Nov") for name in SPECIES]
    new = cohort("c", people(90, 3), names=moved, genera=[name.split()[0] for name in moved])
    pooled = choose_cohorts([*old, new])
    assert (pooled.names, pooled.rank) == (["a", "b"], None)


def test_the_whole_dataset_follows_the_pooled_rank(tmp_path):
    project = make_project(tmp_path)
    for study in (numbered("a", 1)[np.arange(40)], numbered("b", 2)[np.arange(40)]):
        folder = project.data_of(f"otus.{study.name}")
        folder.mkdir(parents=True)
        study.samples.abundance.T.to_csv(folder / "table.csv", index_label="otu")
        study.samples.lineages.to_csv(folder / "taxa.csv", index_label="otu", header=["taxonomy"])
        study.label.to_csv(folder / "people.csv", index_label="sample_id", header=["ill"])
        (folder / "cohort.yaml").write_text(
            "version: 1\nabundance: table.csv\ntaxonomy: taxa.csv\nmetadata: people.csv\n"
            "label: {column: ill, case: [1], control: [0]}\n"
        )
    (folder.parent / "dataset.yaml").write_text("folds: 2\nrepeats: 1\n")
    bring_up_to_date(project)
    assert set(Shelf(project, "otus", "meta_analysis").tables()["meta_analysis"].taxon) <= {*GENERA}
    page = next(Shelf(project, "otus", "dataset_report").folder().glob("*.html")).read_text()
    for words in ("Pooled by genus", "summed to genus level", "own labels were used to hide"):
        assert words in page
    assert "Sensitivity and specificity in each left-out cohort" in page
    new = numbered("c", 3)
    taxonomy = new.samples.lineages.rename("taxonomy").rename_axis("otu").reset_index()
    scored = Predictor.load(project.models_of("otus")).predict(
        new.samples.abundance, None, taxonomy
    )
    assert auroc(new.label, scored.probability) > 0.8


@pytest.mark.parametrize("model", [Ensemble(), RandomForest()])
def test_a_site_is_not_learned_from_its_share_of_cases(model):
    def site(name, cases, controls, seed):
        logs = people(cases + controls, seed)
        logs[:cases, :10] += 1
        # Rare taxa, so that the site leaves the shares of the disease's taxa as they are.
        logs[:, 10 + np.argsort(LEVELS[10:])[:40]] += 1.5 * (name == "clinic")
        return cohort(name, logs, np.repeat([1, 0], [cases, controls]))

    def lean(training):
        """How much higher the clinic's controls score than the screening site's, as an AUROC."""
        model.fit(training, both.label)
        new = pool([site("clinic", 0, 200, 3), site("screening", 0, 200, 4)]).samples
        return auroc(new.origin == "clinic", model.predict_proba(new)[:, 1])

    both = pool([site("clinic", 85, 15, 1), site("screening", 15, 85, 2)])
    assert lean(replace(both.samples, origin=both.samples.origin.str[:0])) > 0.75
    assert 0.3 < lean(both.samples) < 0.6


def test_each_failing_rate_is_named_with_its_cohort():
    metrics = ("sensitivity", "specificity", "sensitivity_at_90_specificity")
    values = {"a": (0.3, 1, 0.7), "b": (0.6, 0.78, 0.4), "c": (0.5, 0.88, 0.55)}
    cells = pd.DataFrame(
        {"test": name, "metric": metric, "value": v, "low": v - 0.1, "high": v + 0.1}
        for name, own in values.items()
        for metric, v in zip(metrics, own, strict=True)
    ).assign(train="others", model="ensemble", inputs=MICROBIOME)
    rates = left_out_rates({"cross_cohort_metrics": cells}, 0.9)
    assert rates.fails.tolist() == ["sensitivity", "specificity", ""]
    (point,) = rate_points(rates)
    assert point.warning
    assert "cases in a (sensitivity 30%)" in point.text
    assert "controls in b (specificity 78%)" in point.text
    assert not rate_points(rates[2:])[0].warning


def test_the_case_shares_trap(tmp_path):
    trap = shutil.copytree(
        shared_file("cases/traps/case-shares"), tmp_path / "trap", copy_function=shutil.copyfile
    )
    sites = [load_cohort(trap / name) for name in ("clinic", "screening")]
    (model,) = train_pooled(sites, Settings()).values()
    predictor = Predictor.build({MICROBIOME: model}, pool(sites))
    for site in sites:
        calls = predictor.predict(trap / f"new_{site.name}.tsv", drivers=0)
        is_ill, is_called = calls.sample_id.str.startswith("ill"), calls.call == "case"
        rates = is_called[is_ill].mean(), (~is_called[~is_ill]).mean()
        assert rates[0] >= 0.4
        assert rates[1] >= 0.8


def test_zeller_through_two_profilers_is_no_external_validation():
    one, other = real_cohort("crc.ZellerG_2014"), real_cohort("crc_speci.zeller")
    assert pairs(one, other) == {(id, id.removeprefix("ZellerG_2014_")) for id in one.samples.ids}
    assert verdict_on(one, other).word == "no_signal"


def real_study(folder, abundance, metadata, keys):
    folder.mkdir()
    for name in (abundance, metadata):
        shutil.copyfile(shared_file(f"formats/{name}"), folder / Path(name).name)
    files = f"abundance: {Path(abundance).name}\nmetadata: {Path(metadata).name}\n"
    (folder / "cohort.yaml").write_text(f"version: 1\n{files}{keys}")
    return load_cohort(folder)


def test_zeller_from_an_r_object_is_tested_only_on_its_other_people(tmp_path):
    keys = (
        "label: {column: study_condition, case: [CRC], control: [control]}\n"
        "filter: {studyID: [ZellerG_2014.metaphlan_bugs_list.stool]}\n"
    )
    files = "r_objects/CRC_abd.RData", "r_objects/CRC_meta.RData"
    one, other = real_cohort("crc.ZellerG_2014"), real_study(tmp_path / "r", *files, keys)
    found = pairs(one, other)
    assert len(found) == 110
    assert all(a.removeprefix("ZellerG_2014_") == b.split(":")[1] for a, b in found)
    assert choose_cohorts([one, other]).rank == "genus"
    scored = cross_cohort([one, other], None, Settings()).held_out_predictions
    assert set(scored.sample_id).isdisjoint(id for pair in found for id in pair)


def test_real_second_samples_are_found_by_their_profiles(tmp_path):
    keys = (
        "label: {column: diagnosis, case: [CD, UC], control: [nonIBD]}\nsubject: participant_id\n"
    )
    files = "two_releases/HMP2_taxonomy.tsv", "two_releases/HMP2_metadata.tsv"
    study = real_study(tmp_path / "hmp", *files, keys)
    person = study.metadata["participant_id"]

    def visit(number):
        own = study[person.groupby(person).cumcount() == number]
        return Cohort(
            f"visit{number}",
            Samples.of(own.samples.abundance, lineages=own.samples.lineages),
            own.label,
        )

    right = [person[a] == person[b] for a, b in pairs(visit(0), visit(1))]
    assert sum(right) >= 0.8 * len(visit(1))
    assert np.mean(right) >= 0.95
