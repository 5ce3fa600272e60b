"""One HTTP GET with time-outs, bounded retries and a size limit."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

from microbiome_assets.cohorts.limits import check_limit
from microbiome_assets.errors import UnavailableError, UserError

ATTEMPTS = 4
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 60.0
TIMEOUT = httpx.Timeout(60.0, connect=5.0)
LONGEST_TRANSFER = 1800.0
_PASSING_FAULTS = {408, 429, 500, 502, 503, 504}


def fetch(
    url: str, query: Mapping[str, str] | None = None, *, remedy: str = "", limit: str = "bytes"
) -> bytes | None:
    """The body at `url`, or None if the server says that there is none (404).

    Busy servers and broken transfers are tried again. Having no network at all fails at once.
    """
    advice = f"Try again when it can be reached{', ' + remedy if remedy else ''}."
    for attempt in range(ATTEMPTS):
        pause = FIRST_PAUSE * 2**attempt
        try:
            with httpx.stream(
                "GET", url, params=query, timeout=TIMEOUT, follow_redirects=True
            ) as reply:
                if reply.is_success:
                    return _body(reply, url, limit)
                if reply.status_code == 404:
                    return None
                fault = f"HTTP {reply.status_code}"
                if reply.status_code in (401, 403, 407):
                    # Usually a proxy or a firewall, so the cohort waits as it does offline.
                    break
                if reply.status_code not in _PASSING_FAULTS:
                    raise UserError(f"{url} refused the request with {fault}. Check the address.")
                pause = max(pause, _asked_pause(reply.headers.get("Retry-After", "")))
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
            fault = "no connection"
            break
        except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
            raise UserError(f"{url} is not a valid address: {error}") from None
        except httpx.RequestError as error:
            fault = "timed out" if isinstance(error, httpx.TimeoutException) else "broken transfer"
        if pause > LONGEST_PAUSE or attempt == ATTEMPTS - 1:
            break
        time.sleep(pause)
    raise UnavailableError(f"{url} cannot be reached ({fault}). {advice}")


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
