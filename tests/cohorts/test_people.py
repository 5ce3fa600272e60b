import numpy as np
import pytest

from tests.checks.studies import LABEL, SIZE, people, shifted, study

PERSON = 2 * (np.arange(SIZE) // 4) + LABEL
TWICE = people()[PERSON] * np.random.default_rng(3).lognormal(0, 1.5, people().shape)


def assert_grouped_by(cohort, expected):
    found = cohort.samples.groups.to_numpy()
    assert ((found[:, None] == found) == (expected[:, None] == expected)).all()


@pytest.mark.parametrize("name", ["donor_id", "q", "kit", "patient"])
@pytest.mark.parametrize("spellings", [("P{}", "p{}"), ("{}", "{}.0"), ("{:03}", "{}")])
def test_the_person_is_found_under_any_name_and_spelling(name, spellings):
    who = [spellings[row // 2 % 2].format(person) for row, person in enumerate(PERSON)]
    columns = {"age": 40 + PERSON // 3, name: who, "visit": np.arange(SIZE) // 2 % 2}
    assert_grouped_by(study(TWICE, columns), PERSON)


def test_the_person_is_found_in_the_ids_and_beside_a_wrongly_named_column():
    ids = [f"{row:03}_P{person}_v{row // 2 % 2}" for row, person in enumerate(PERSON)]
    assert_grouped_by(study(TWICE, ids=ids), PERSON)
    columns = {"tube": np.arange(SIZE), "code": PERSON}
    assert_grouped_by(study(TWICE, columns, subject="tube"), PERSON)


@pytest.mark.parametrize("seed", range(5))
def test_values_that_repeat_by_chance_or_by_plate_or_diagnosis_group_nobody(seed):
    rng, plate = np.random.default_rng(seed), np.arange(SIZE) // 8
    table = shifted(people(seed), LABEL, 2)
    for number in range(10):
        table = shifted(table, plate == number, 0.7, seed=10 + number)
    columns = {f"v{n}": rng.integers(10 + 5 * n, size=SIZE) for n in range(10)}
    columns |= {"plate": plate, "size": np.where(LABEL, rng.integers(15, size=SIZE), -1)}
    assert study(table, columns).samples.groups.is_unique
