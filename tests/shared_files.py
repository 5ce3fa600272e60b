"""Other people's files, which tests read in place and skip without, except in CI."""

import os
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("MICROBIOME_ASSETS_SHARED", CHECKOUT.parent / "shared"))


def shared_file(relative):
    path = SHARED / relative
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{relative} is not in {SHARED}")
    return path.resolve()
