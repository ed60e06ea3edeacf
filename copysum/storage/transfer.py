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
from copysum.storage.files import fingerprint, write_text

RETRIES = 4  # in a row that bring nothing new
LONGEST_WAIT = 600  # seconds that a server may ask us to wait


def is_offline() -> bool:
    from huggingface_hub import constants

    return constants.HF_HUB_OFFLINE


def http_status(error: BaseException | None) -> int | None:
    if (response := getattr(error, "response", None)) is not None:
        return response.status_code
    return None if error is None else http_status(error.__cause__)


def failure(error: Exception) -> str:
    """Why a request failed, in a few words."""
    if (status := http_status(error)) == 429:
        return "the server has had too many requests (HTTP 429), so try again later"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "the server's certificate is not trusted (behind a proxy, set SSL_CERT_FILE to its certificates)"
    return f"the server answered {status}" if status else str(error) or type(error).__name__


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
def opened(address: str, on_hub: bool, start: int = 0) -> Iterator[Any]:
    """The server's answer, before its body is read. The hub's token goes to the hub alone."""
    from huggingface_hub import constants
    from huggingface_hub.utils import build_hf_headers, http_stream_backoff

    contact = os.environ.get("COPYSUM_CONTACT") or "the copysum project"
    headers = build_hf_headers() if on_hub else {}
    headers |= {"user-agent": f"copysum/{__version__} (summarization research; contact: {contact})"}
    headers |= {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    timeout = max(30, constants.HF_HUB_DOWNLOAD_TIMEOUT)
    request = http_stream_backoff(
        "GET", address, headers=headers, timeout=timeout, max_retries=RETRIES, retry_on_exceptions=()
    )
    with told_waits(), request as response:
        yield response if start and response.status_code == 416 else response.raise_for_status()


def transfer(address: str, on_hub: bool, partial: Path, label: str) -> None:
    """Complete the file `partial`. A cut connection goes on where it ended, in this run or in a later one."""
    furthest, failures = _size(partial), 0
    while True:
        try:
            if _get_rest(address, on_hub, partial, label):
                return
        except Exception as error:  # the hub's client lets the errors of its HTTP library through
            size = _size(partial)
            furthest, failures = max(size, furthest), 0 if size > furthest else failures + 1
            if failures > RETRIES or isinstance(error, OSError) or http_status(error):
                raise
            time.sleep(failures)


def _get_rest(address: str, on_hub: bool, partial: Path, label: str) -> bool:
    """False if the part that we had is of no use, as the file on the server has changed."""
    origin = partial.with_name(f"{partial.name}-of")
    start = _size(partial) if origin.exists() else 0
    with opened(address, on_hub, start) as response, partial.open("ab") as file:
        headers = response.headers
        size = headers.get("Content-Range", "").partition("/")[2] or headers.get("Content-Length", "")
        version = fingerprint(size, headers.get("ETag"), headers.get("Last-Modified"))
        if not start or response.status_code == 200:
            start = file.truncate(0)
            origin.unlink(missing_ok=True)
            if headers.get("Content-Encoding", "identity") == "identity":  # or our bytes are not the server's
                write_text(origin, version)
        elif origin.read_bytes() != version.encode() or f" {start}-" not in headers.get("Content-Range", ""):
            origin.unlink()
            return False
        total = int(size) if size.isdecimal() else None
        with Progress(desc=label, total=total, initial=start, unit="B", unit_scale=True) as progress:
            for block in response.iter_bytes():
                progress.update(file.write(block))
        file.flush()
        os.fsync(file.fileno())
    if total and origin.exists() and _size(partial) != total:  # a server may send less than the range asked for
        raise ValueError(f"the server sent {_size(partial):,} of {total:,} bytes")
    origin.unlink(missing_ok=True)
    return True


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
