"""One HTTP GET with time-outs, bounded retries and a size limit."""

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


def fetch(
    url: str, query: Mapping[str, str] | None = None, *, remedy: str = "", limit: str = "bytes"
) -> bytes | None:
    """The body at `url`, or None if the server says that there is none (404).

    Busy servers and broken transfers are tried again. Having no network at all fails at once.
    """
    try:
        return _get(url, query, limit)
    except _UnreachableError as fault:
        advice = f"Try again when it can be reached{', ' + remedy if remedy else ''}."
        raise UnavailableError(f"{url} cannot be reached ({fault}). {advice}") from None


@stamina.retry(
    on=lambda error: isinstance(error, _UnreachableError) and error.retry,
    attempts=ATTEMPTS,
    timeout=None,
    wait_initial=FIRST_PAUSE,
    wait_jitter=0,
)
def _get(url: str, query: Mapping[str, str] | None, limit: str) -> bytes | None:
    try:
        with httpx.stream(
            "GET", url, params=query, timeout=TIMEOUT, follow_redirects=True
        ) as reply:
            if reply.is_success:
                return _body(reply, url, limit)
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
        raise _UnreachableError("no connection", retry=False) from None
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
