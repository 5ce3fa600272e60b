"""A bare model on tables that no reader has checked."""

from functools import cache

import numpy as np
import pytest

from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.errors import UserError
from microbiome_assets.models.ensemble import Ensemble

COHORT = simulate_cohort(cases=15, controls=15, taxa=40).cohort
TAXA, LABEL = COHORT.samples.abundance, COHORT.label


@cache
def model():
    return Ensemble().fit(TAXA, LABEL)


def test_columns_that_are_not_the_models_taxa_are_refused():
    by_position = Ensemble().fit(TAXA.to_numpy(), LABEL.to_numpy())
    for fitted, table in [
        (model(), TAXA.to_numpy()),
        (model(), TAXA.T),
        (model(), TAXA.rename(columns={name: f"{name}x" for name in TAXA.columns[1:]})),
        (by_position, TAXA),
        (by_position, TAXA.to_numpy().T),
    ]:
        with pytest.raises(UserError, match="are not the model's 40 taxa"):
            fitted.predict_proba(table)
    assert len(model().predict(TAXA.iloc[:, 5:])) == len(by_position.predict(TAXA.to_numpy()))


def test_a_taxon_in_two_columns_is_refused():
    with pytest.raises(UserError, match="Several columns are named"):
        model().predict(TAXA.iloc[:, [0, *range(40)]])


@pytest.mark.parametrize("value", [np.nan, np.inf, -0.5])
def test_values_that_are_no_abundance_are_refused(value):
    table = TAXA.copy()
    table.iloc[2, 3] = value
    for use in (model().predict_proba, lambda X: Ensemble().fit(X, LABEL)):
        with pytest.raises(UserError, match=f"{TAXA.index[2]} has {value:g} .* no abundance"):
            use(table)
