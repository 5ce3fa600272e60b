import pytest

from microbiome_assets.cohorts.metadata.sample_ids import match_ids


@pytest.mark.parametrize(
    ("written", "known", "expected"),
    [
        ("A_profile B_profile", "A B", "A B"),
        ("ERR1.bracken.out A.1_metaphlan_bugs_list", "ERR1 A A.1", "ERR1 A.1"),
        ("A_S1_L001_R1_001 A_S1_L002_R1_001 B_ACGTACGT_L001", "A B", "A A B"),
        ("X12.b P.1", "12-b P-1", "12-b P-1"),
        ("A_mydb B_mydb", "A B", "A B"),
        ("A A_profile", "A", "A ?"),
        ("A_S1 A_S2", "A", "? ?"),
        ("P.1", "P-1 P_1", "?"),
        ("S10 S1_2 007", "S1 7", "? ? ?"),
    ],
)
def test_ids_match_only_where_one_reading_is_possible(written, known, expected):
    matches = match_ids(written.split(), known.split())
    assert [matches.get(id, "?") for id in written.split()] == expected.split()
