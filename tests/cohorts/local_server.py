"""A web server on loopback whose replies a test scripts."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@contextmanager
def serving(answer, tls=None):
    """`answer(path)` gives a body, or (status, body), or (status, body, headers)."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            reply = answer(self.path)
            if reply is None:
                return
            status, body, headers = (*(reply if isinstance(reply, tuple) else (200, reply)), {})[:3]
            body = body.encode() if isinstance(body, str) else body
            self.send_response(status)
            for name, value in ({"Content-Length": str(len(body))} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield SimpleNamespace(url=url, requests=requests)
        finally:
            server.shutdown()


def closed_url():
    """The address of a server of ours that has just stopped."""
    with serving(lambda _: "") as server:
        return server.url
