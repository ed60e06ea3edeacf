"""Getting a file from an address through the hub's client, which retries and knows proxies and certificates."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from typing import Any

from copysum import __version__
from copysum.errors import note
from copysum.progress import Progress

RETRIES = 4
LONGEST_WAIT = 600  # seconds that a server may ask us to wait
GO_ONLINE = "Go online, or name your proxy in HTTPS_PROXY, and run the same command again"


def is_offline() -> bool:
    from huggingface_hub import constants

    return constants.HF_HUB_OFFLINE


def http_status(error: BaseException | None) -> int | None:
    if (response := getattr(error, "response", None)) is not None:
        return response.status_code
    return None if error is None else http_status(error.__cause__)


def failure(error: Exception) -> str:
    """Why a request failed, and what to do about it."""
    if (status := http_status(error)) == 429:
        return "the server has had too many requests (HTTP 429), so try again later"
    if status:
        return f"the server answered {status}, so {'try again later' if status >= 500 else 'check the address'}"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "the server's certificate is not trusted (behind a proxy, set SSL_CERT_FILE to its certificates)"
    if isinstance(error, ValueError):
        return str(error)
    return f"the connection failed ({str(error) or type(error).__name__}). {GO_ONLINE}"


@contextmanager
def told_waits(longest: int = LONGEST_WAIT) -> Iterator[None]:
    """The client waits as long as a busy server asks. Here it says so, and gives up on a wait past `longest`."""
    from huggingface_hub import get_session

    def tell(response: Any) -> None:
        if response.status_code not in (429, 503):
            return
        asked = response.headers.get("Retry-After", "").strip()
        if date := parsedate_tz(asked):  # the client reads only seconds
            asked = response.headers["Retry-After"] = str(max(0, round(mktime_tz(date) - time.time())))
        if not longest or (asked.isdecimal() and int(asked) > longest):
            response.raise_for_status()
        if asked.isdecimal():
            note(f"{response.url.host} is busy, and asks us to wait {asked} s")

    hooks = get_session().event_hooks["response"]
    hooks.append(tell)
    try:
        yield
    finally:
        hooks.remove(tell)


@contextmanager
def opened(address: str, on_hub: bool) -> Iterator[Any]:
    """The server's answer, before its body is read. A busy server is asked again, and a missing one is not."""
    from huggingface_hub.utils import http_stream_backoff

    request = http_stream_backoff(
        "GET", address, headers=_headers(on_hub), timeout=30, max_retries=RETRIES, retry_on_exceptions=()
    )
    with told_waits(), request as response:
        yield response.raise_for_status()


def transfer(address: str, on_hub: bool, target: Path, label: str) -> None:
    """Save what the address holds. After a cut connection, the client asks only for the rest."""
    from huggingface_hub.file_download import http_get

    with told_waits(), target.open("wb") as file:
        http_get(address, file, headers=_headers(on_hub), displayed_filename=label, tqdm_class=Progress)


def _headers(on_hub: bool) -> dict[str, str]:
    """The hub's token goes to the hub alone."""
    from huggingface_hub.utils import build_hf_headers

    contact = os.environ.get("COPYSUM_CONTACT") or "the copysum project"
    return (build_hf_headers() if on_hub else {}) | {
        "user-agent": f"copysum/{__version__} (summarization research; contact: {contact})",
        "Accept-Encoding": "identity",  # or our count of bytes is not the server's
    }
