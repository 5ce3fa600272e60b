import pandas as pd
import pytest

from microbiome_assets.tables import Table, Tables


class Depths(Tables):
    depths = Table(sample_id=str, reads=int)


@pytest.mark.parametrize(
    "content",
    [
        [("a", 10.0)],
        [{"reads": 10, "sample_id": "a"}],
        {"reads": [10.0], "sample_id": ["a"], "other": [1]},
        pd.DataFrame({"reads": [10.0], "sample_id": ["a"]}),
    ],
)
def test_rows_columns_and_frames_take_the_declared_columns_and_types(content):
    expected = pd.DataFrame({"sample_id": ["a"], "reads": [10]})
    pd.testing.assert_frame_equal(Depths(depths=content).depths, expected)


def test_a_missing_column_or_table_is_refused():
    with pytest.raises(TypeError, match="reads"):
        Depths(depths={"sample_id": ["a"]})
    with pytest.raises(TypeError, match="depths"):
        Depths()


def test_no_rows_still_have_the_columns_and_types():
    one = Depths(depths=[("a", 10)])
    assert Depths.stacked([one, one]).depths.index.tolist() == [0, 1]
    for empty in (Depths.stacked([]).depths, Depths.depths.or_empty({})):
        pd.testing.assert_frame_equal(empty, one.depths.head(0))
