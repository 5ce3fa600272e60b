"""What datasets and cohorts may be called."""

import re

from microbiome_assets.errors import UserError

NAME_PATTERN = r"[A-Za-z0-9_-]+"
# In place of a training cohort's name: all the cohorts but the tested one, pooled.
OTHERS = "others"


def split_key(key: str) -> tuple[str, str]:
    """The dataset and the cohort of a key.

    >>> split_key("pdac.spain")
    ('pdac', 'spain')
    """
    if not re.fullmatch(rf"{NAME_PATTERN}\.{NAME_PATTERN}", key):
        raise UserError(
            f"{key!r} is not a cohort's key. Write dataset.cohort, such as pdac.spain, "
            "with only letters, digits, - and _ in each part."
        )
    dataset, cohort = key.split(".")
    return dataset, cohort
