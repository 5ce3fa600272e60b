from math import nan

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microbiome_assets.cohorts.manifest import Variable
from microbiome_assets.cohorts.metadata.variables import make_variable
from microbiome_assets.cohorts.values import NumberReader
from microbiome_assets.errors import UserError


def made(cells, missing=(), decimal=None, name="x", **recipe):
    variable = Variable.model_validate({"name": name, **recipe})
    return make_variable(pd.Series(cells.split("|"), dtype=str), variable, missing, decimal)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ("27|23,8|21.5|23,875,1|", {"missing": ["23,875,1"]}, [27, 23.8, 21.5, nan, nan]),
        ("1.234,5|2.000|3,5", {}, [1234.5, 2000, 3.5]),
        ("1,234.5|2,000", {}, [1234.5, 2000]),
        ("1,234|5", {"decimal": "comma"}, [1.234, 5]),
        ("NA|n/a|not collected|-|#DIV/0!|missing: control sample|None|1", {}, [nan] * 7 + [1]),
        ("Yes|no|Y|FALSE|1|no.", {}, [1, 0, 1, 0, 1, 0]),
        ("positive|negative", {}, [1, 0]),
        ("|", {}, [nan, nan]),
        ("<2|37|>89", {}, [2, 37, 89]),
        ("24 years|1 year|60 years", {}, [24, 1, 60]),
        ("70|74 years|65 yrs|61y", {}, [70, 74, 65, 61]),
        ("<2|841 U/mL|7 U/mL", {}, [2, 841, 7]),
        ("21.5 kg/m\u00b2|30 kg/m2|25", {}, [21.5, 30, 25]),
        ("+|-|-|", {}, [1, 0, 0, nan]),
        ("+|-|++", {}, ["positive", "negative", "++"]),
        ("0|1-5|6-10|11+", {}, ["0", "1-5", "6-10", "11+"]),
        ("16S|18S|23S", {}, ["16s", "18s", "23s"]),
        ("65|66|", {"above": 65}, [0, 1, nan]),
        ("1|-1.0|0", {"recode": {"-1": "0", "0": None}}, [1, 0, nan]),
        ("Never|never |Former|unknown", {}, ["never", "never", "former", nan]),
        ("yes|no|former", {}, ["yes", "no", "former"]),
        ("None|aspirin", {}, ["none", "aspirin"]),
        ("1|2|2b|3", {}, ["1", "2", "2b", "3"]),
        ("<50|>=50", {}, ["<50", ">=50"]),
        ("1.0|2", {"type": "category"}, ["1", "2"]),
        ("F|f|Female", {"name": "Sex"}, ["female"] * 3),
    ],
)
def test_cells_become_numbers_or_categories(cells, options, expected):
    pd.testing.assert_series_equal(
        made(cells, **options),
        pd.Series(expected, dtype=str if isinstance(expected[0], str) else float),
        check_names=False,
    )


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("23|24|about 25", "sample 2 has 'about 25'"),
        ("<LOD|<LOD|<LOD|151", "sample 0 has '<lod'"),
        ("low|low|low|low|151|33|480", "sample 0 has 'low'"),
        ("31 years|6 months|48 years|50 years", "sample 1 has '6 months'"),
        ("ND|ND|15|33|480", "not detected"),
        ("1,234|5", "--decimal"),
        ("1.234|5,5", "--decimal"),
    ],
)
def test_a_doubtful_cell_is_refused(cells, message):
    with pytest.raises(UserError, match=message):
        made(cells)


@given(st.integers(0, 10**11), st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]))
def test_numbers_are_read_as_any_country_writes_them(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert NumberReader()[text] == cents / 100
