import pandas as pd
import pytest

from microbiome_assets.checks.overlap.variables import shared_variable_findings
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from tests.real_cohorts import real_cohort

USUAL = {"age": [40, 55, 70], "smoker": [0, 1, 1], "diet": ["vegan", "mixed", None]}


def cohort(name, exposures, markers=None):
    samples = Samples.of([[1]] * 3, pd.DataFrame(exposures), pd.DataFrame(markers))
    return Cohort(name, samples, pd.Series([0, 1, 1]))


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ([{"Age": [45, 50, 60]}], "'age' is spelled 'Age' in b"),
        ([{}, {"age": [45, 50, 60]}], "'age' is among the markers in b"),
        ([{"age": [500, 600, 700]}], "40 to 70 here and 500 to 700 in b"),
        ([{"smoker": [1, 2, 2]}], "0 to 1 here and 1 to 2 in b"),
        ([{"smoker": ["yes", "no", "former"]}], "'smoker' is a category in b"),
        ([{"diet": ["v", "m", "m"]}], "'diet' has the values 'm', 'v' in b"),
    ],
)
def test_a_mismatch_is_named_in_both_cohorts(variables, words):
    found = shared_variable_findings([cohort("a", USUAL), cohort("b", *variables)])
    assert words in found["a"].message
    assert not found["a"].passed
    assert not found["b"].passed


def test_a_variable_that_a_cohort_lacks_is_named_and_passes():
    other = {"age": [30, 45, 50], "smoker": [0, 0, None]}
    found = shared_variable_findings([cohort("a", USUAL), cohort("b", other)])
    assert all(finding.passed for finding in found.values())
    assert found["a"].message.endswith("not in the pooled model: 'diet'.")


def test_the_pancreatic_cohorts_match():
    found = shared_variable_findings([real_cohort("pdac.spain"), real_cohort("pdac.germany")])
    assert [finding.passed for finding in found.values()] == [True, True]
