"""Serving the reports, and nothing else, so that the UI can link to them."""

import html
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from microbiome_assets.pipeline.project import Project


def report_path(project: Project, key: str) -> str:
    """As on disk, so that the reports' links to each other work in both places."""
    return project.report_of(key).relative_to(project.results).as_posix()


@contextmanager
def serving_reports(project: Project, host: str, port: int) -> Iterator[str]:
    """Yield the address of the list of reports."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            made = [key for key in project.all_keys() if project.report_of(key).exists()]
            paths = {key: report_path(project, key) for key in made}
            name = urlsplit(self.path).path.removeprefix("/")
            # Another site's page must not read patients' data by pointing its name at this host.
            is_local = urlsplit(f"//{self.headers['Host']}").hostname in (host, "localhost")
            if not is_local or name not in ("", *paths, *paths.values()):
                self.send_error(HTTPStatus.NOT_FOUND)
                return
            if name in paths:
                self.send_response(HTTPStatus.FOUND)
                self.send_header("Location", f"/{paths[name]}")
                self.end_headers()
                return
            page = (project.results / name).read_bytes() if name else _index(paths)
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(page)))
            self.end_headers()
            self.wfile.write(page)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer((host, port), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{host}:{server.server_port}/"
        finally:
            server.shutdown()


def _index(paths: dict[str, str]) -> bytes:
    items = "".join(
        f'<li><a href="/{html.escape(path)}">{html.escape(key)}</a>' for key, path in paths.items()
    )
    return (
        '<!doctype html><title>Reports</title><body style="font: 16px/1.8 system-ui; margin: 2rem">'
        f"<h1>Reports</h1><ul>{items or 'None has been made yet.'}</ul>"
    ).encode()
