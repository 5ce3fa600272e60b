import hashlib
import ssl
import subprocess
import threading

import httpx
import pytest

from microbiome_assets.cohorts import limits
from microbiome_assets.cohorts.manifest import Manifest, Source
from microbiome_assets.cohorts.remote import web
from microbiome_assets.cohorts.remote.sources import MIRROR_VARIABLE, locate, unfetched
from microbiome_assets.errors import UnavailableError, UserError
from tests.cohorts.local_server import closed_url, serving

BODY = b"taxon,S1\nDorea prima,1\n"
pytestmark = pytest.mark.usefixtures("pauses")


def source(base, name="my%20table.csv"):
    return Source(url=f"{base}/{name}", sha256=hashlib.sha256(BODY).hexdigest())


def missing(file, cache):
    label = {"column": "a", "case": "b", "control": "c"}
    return unfetched(Manifest(version=1, abundance=[file], label=label), cache)


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_a_file_is_downloaded_once_and_again_if_the_copy_is_damaged(tmp_path):
    with serving(lambda _: BODY) as server:
        file = source(server.url)
        assert missing(file, tmp_path) == ["my table.csv"]
        path = locate(file, tmp_path, tmp_path)
        assert (locate(file, tmp_path, tmp_path), missing(file, tmp_path)) == (path, [])
        assert len(server.requests) == 1
        path.write_bytes(BODY[:5])
        assert locate(file, tmp_path, tmp_path).read_bytes() == BODY


def test_a_url_cannot_choose_where_it_is_saved(tmp_path):
    with serving(lambda _: BODY) as server:
        path = locate(source(server.url, "..%2F..%2F..%2Fout.csv"), tmp_path, tmp_path / "cache")
    assert files_in(tmp_path) == [path]
    assert path.parent == tmp_path / "cache/downloads"


@pytest.mark.parametrize(
    ("reply", "error", "message", "tries"),
    [
        (b"other", UserError, "checksum", 1),
        ((404, ""), UserError, "no file at", 1),
        ((400, ""), UserError, "HTTP 400", 1),
        ((503, ""), UnavailableError, "HTTP 503", web.ATTEMPTS),
        ((429, "", {"Retry-After": "86400"}), UnavailableError, "HTTP 429", 1),
        ((200, BODY[:5], {"Content-Length": "99"}), UnavailableError, "broken", web.ATTEMPTS),
        ((200, "", {"Content-Length": str(limits.LIMITS["bytes"] + 1)}), UserError, "too large", 1),
    ],
)
def test_a_failed_download_leaves_nothing_behind(tmp_path, reply, error, message, tries):
    with serving(lambda _: reply) as server, pytest.raises(error, match=message):
        locate(source(server.url), tmp_path, tmp_path)
    assert (len(server.requests), files_in(tmp_path)) == (tries, [])


def test_a_busy_server_is_given_the_time_that_it_asks_for(pauses):
    replies = iter([(429, "", {"Retry-After": "7"}), (500, ""), BODY])
    with serving(lambda _: next(replies)) as server:
        assert web.fetch(server.url) == BODY
    assert pauses == [7, 2 * web.FIRST_PAUSE]


def test_a_silent_server_times_out(monkeypatch):
    monkeypatch.setattr(web, "TIMEOUT", httpx.Timeout(5, read=0.02))
    done = threading.Event()
    with serving(lambda _: done.wait(30) and None) as server:
        with pytest.raises(UnavailableError, match="timed out"):
            web.fetch(server.url)
        done.set()


def test_no_network_fails_at_once_with_the_remedy(tmp_path, pauses):
    with pytest.raises(UnavailableError, match=MIRROR_VARIABLE):
        locate(source(closed_url()), tmp_path, tmp_path)
    assert pauses == []


def test_a_certificate_holds_by_the_systems_authorities_or_is_named_as_the_fault(
    tmp_path, monkeypatch, pauses
):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    made = ["-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *options.split(), *made], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    for variable in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(variable, raising=False)
    with serving(lambda _: BODY, tls) as server:
        with pytest.raises(UnavailableError, match=r"not trusted \(self.signed.*SSL_CERT_FILE"):
            web.fetch(server.url)
        assert pauses == []
        with monkeypatch.context() as system:
            system.setattr(
                ssl.SSLContext,
                "set_default_verify_paths",
                lambda context: context.load_verify_locations(certificate),
            )
            assert web.fetch(server.url) == BODY
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert web.fetch(server.url) == BODY
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
        with pytest.raises(UserError, match="SSL_CERT_FILE names no readable file"):
            web.fetch(server.url)


def test_a_mirror_is_checked_and_nothing_is_downloaded(tmp_path, monkeypatch):
    monkeypatch.setenv(MIRROR_VARIABLE, str(tmp_path))
    with serving(lambda _: BODY) as server:
        file = source(server.url)
        with pytest.raises(UnavailableError, match="not in the mirror"):
            locate(file, tmp_path, tmp_path)
        (tmp_path / "my table.csv").write_bytes(BODY[:5])
        with pytest.raises(UserError, match="checksum"):
            locate(file, tmp_path, tmp_path)
        (tmp_path / "my table.csv").write_bytes(BODY)
        assert locate(file, tmp_path, tmp_path) == tmp_path / "my table.csv"
    assert server.requests == []
