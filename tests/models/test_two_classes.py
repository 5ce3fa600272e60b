import pytest
from sklearn.utils.estimator_checks import check_estimator

from microbiome_assets.models.aucrf import AUCRF
from microbiome_assets.models.bart import BartClassifier
from microbiome_assets.models.mhtp.selection import AssociationSelector

ESTIMATORS = [
    AUCRF(10),
    AssociationSelector(max_p=1.1),
    BartClassifier(10, burn_in=20, draws=5, thinning=1),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_it_keeps_scikit_learns_contract(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert len(results) > 40
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []
