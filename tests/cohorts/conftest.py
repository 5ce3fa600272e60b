import pytest

from microbiome_assets.cohorts.remote.sources import MIRROR_VARIABLE


@pytest.fixture
def pauses(monkeypatch):
    """For tests of downloads: no mirror or proxy, and the pauses between tries only recorded."""
    monkeypatch.delenv(MIRROR_VARIABLE, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    taken = []
    monkeypatch.setattr("time.sleep", taken.append)
    return taken
