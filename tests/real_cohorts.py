"""The example cohorts, read from the shared files in place and once for each test process."""

import os
import tempfile
from functools import cache
from pathlib import Path
from unittest import mock

from microbiome_assets.cohorts.examples import load_example
from microbiome_assets.cohorts.remote.sources import MIRROR_VARIABLE
from tests.shared_files import shared_file


@cache
def _cache_folder():
    return tempfile.TemporaryDirectory()


@cache
def real_cohort(key):
    with mock.patch.dict(os.environ, {MIRROR_VARIABLE: str(shared_file("public-data"))}):
        return load_example(key, Path(_cache_folder().name))
