"""One HTTP GET with time-outs, bounded retries and a size limit."""

import re
import ssl
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx
import stamina

from microbiome_assets.cohorts.limits import check_limit
from microbiome_assets.errors import UnavailableError, UserError

ATTEMPTS = 4
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 60.0
TIMEOUT = httpx.Timeout(60.0, connect=5.0)
LONGEST_TRANSFER = 1800.0
_PASSING_FAULTS = {408, 429, 500, 502, 503, 504}
# Usually a proxy or a firewall, so the cohort waits as it does offline.
_BLOCKED = {401, 403, 407}

# stamina would print every retry among the command's own output.
stamina.instrumentation.set_on_retry_hooks([])


class _UnreachableError(Exception):
    """`retry` is whether to try again, or else after how many seconds."""

    def __init__(self, fault: str, retry: bool | float) -> None:
        super().__init__(fault)
        self.retry = retry


class _UntrustedError(Exception):
    """The server answered, with a certificate that does not hold."""


def fetch(
    url: str,
    query: Mapping[str, str] | None = None,
    *,
    remedy: str = "",
    limit: str = "bytes",
    error_line: re.Pattern[bytes] | None = None,
) -> bytes | None:
    """The body at `url`, or None if the server says that there is none (404).

    Busy servers, broken transfers and bodies that hold an `error_line` are tried again. Having no
    network at all fails at once, and so does a bad certificate.
    """
    remedy = remedy and f", {remedy}"
    try:
        return _get(url, query, limit, error_line)
    except _UntrustedError as fault:
        raise UnavailableError(
            f"The certificate of {url} is not trusted ({fault}). If your network inspects HTTPS, "
            f"add its authority to the system's certificates or name its file in SSL_CERT_FILE"
            f"{remedy}."
        ) from None
    except _UnreachableError as fault:
        advice = f"Try again when it can be reached{remedy}."
        raise UnavailableError(f"{url} cannot be reached ({fault}). {advice}") from None


@stamina.retry(
    on=lambda error: isinstance(error, _UnreachableError) and error.retry,
    attempts=ATTEMPTS,
    timeout=None,
    wait_initial=FIRST_PAUSE,
    wait_jitter=0,
)
def _get(
    url: str, query: Mapping[str, str] | None, limit: str, error_line: re.Pattern[bytes] | None
) -> bytes | None:
    try:
        with httpx.stream(
            "GET", url, params=query, timeout=TIMEOUT, follow_redirects=True, verify=_trusted()
        ) as reply:
            if reply.is_success:
                body = _body(reply, url, limit)
                if error_line and error_line.search(body):
                    raise _UnreachableError("it reported an error inside its reply", retry=True)
                return body
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        raise _connection_fault(error) from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
        raise UserError(f"{url} is not a valid address: {error}") from None
    except httpx.RequestError as error:
        fault = "timed out" if isinstance(error, httpx.TimeoutException) else "broken transfer"
        raise _UnreachableError(fault, retry=True) from None
    status, pause = reply.status_code, _asked_pause(reply.headers.get("Retry-After", ""))
    if status == 404:
        return None
    if status not in _PASSING_FAULTS | _BLOCKED:
        raise UserError(f"{url} refused the request with HTTP {status}. Check the address.")
    is_passing = status in _PASSING_FAULTS and pause <= LONGEST_PAUSE
    raise _UnreachableError(f"HTTP {status}", is_passing and (pause if pause > 0 else True))


def _trusted() -> ssl.SSLContext:
    """httpx's own authorities and the system's, where an institute's proxy has its certificate."""
    try:
        context = httpx.create_ssl_context()
    except OSError as error:
        raise UserError(
            f"SSL_CERT_FILE names no readable file of certificates ({error.strerror}). "
            "Correct it, or unset it."
        ) from None
    context.load_default_certs()
    return context


def _connection_fault(error: BaseException) -> Exception:
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return _UntrustedError(cause.verify_message)
    return _UnreachableError("the TLS handshake failed" if cause else "no connection", retry=False)


def _body(reply: httpx.Response, url: str, limit: str) -> bytes:
    announced = reply.headers.get("Content-Length", "")
    check_limit(url, limit, int(announced) if announced.isdecimal() else 0)
    deadline = time.monotonic() + LONGEST_TRANSFER
    body = bytearray()
    for chunk in reply.iter_bytes():
        body += chunk
        check_limit(url, limit, len(body))
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("The transfer is too slow.")
    return bytes(body)


def _asked_pause(retry_after: str) -> float:
    """`Retry-After` is a number of seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError):
        return 0.0
