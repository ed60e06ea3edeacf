"""Checked, atomic downloads from an address, the Hugging Face hub or a wheel."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Annotated, Self
from urllib.parse import quote, unquote, urlsplit

from pydantic import StringConstraints, model_validator

from copysum.errors import UserError, note
from copysum.settings import Settings
from copysum.storage.files import atomic, fingerprint, remove, sha256, write_text

if TYPE_CHECKING:
    import requests

CONNECT_SECONDS, READ_SECONDS = 4, 20
_HTML = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head|body)\b", re.I | re.S
)


class Download(Settings):
    """One of `url`, `hub` (with `file`) and `pip`. `member` picks one file out of a zip or wheel."""

    url: Annotated[str, StringConstraints(pattern=r"^https?://\S+$")] | None = None
    hub: Annotated[str, StringConstraints(pattern=r"^(datasets/)?\w[\w.-]*(/\w[\w.-]*)?$")] | None = None
    pip: Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*==\w[\w.+!]*$")] | None = None
    revision: str = "main"
    file: str | None = None
    sha256: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$", to_lower=True)] | None = None
    member: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if [self.url, self.hub, self.pip].count(None) != 2:
            raise ValueError("give exactly one of url, hub and pip")
        if self.hub and not self.file:
            raise ValueError("a hub download needs `file`")
        if self.name in ("", ".."):
            raise ValueError("the download has no file name: give one as `file`")
        if self.member is not None and _last_part(self.member) in ("", ".."):
            raise ValueError("`member` must name a file")
        return self

    @property
    def name(self) -> str:
        if self.pip:
            return self.pip.replace("==", "-") + ".whl"
        return _last_part(self.file or unquote(urlsplit(self.url or "").path))

    @property
    def address(self) -> str:
        if self.hub:
            endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
            return f"{endpoint}/{self.hub}/resolve/{quote(self.revision, safe='')}/{quote(self.file or '')}"
        return self.url or f"the wheel {self.pip}"

    def path(self, folder: Path) -> Path:
        """Where the file is kept, and where a user may put it by hand."""
        return folder / fingerprint(self.url, self.hub, self.pip, self.revision, self.file)[:10] / self.name


class _Refused(Exception):
    """Why a file is not to be had, or is not the right one."""


def fetch(download: Download, folder: Path) -> Path:
    """The checked file, or its extracted `member`. What lies in `folder` already is not downloaded again."""
    from filelock import FileLock

    path = download.path(folder)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.parent / ".lock"):
        if not path.exists():
            with _explained(download, path), atomic(path) as temporary:
                (_get_wheel if download.pip else _get_address)(download, temporary)
                _verify(download, temporary)
            _mark_checked(download, path)
        _check_present(download, path)
        return _extract(path, download.member) if download.member else path


def check_reachable(download: Download, folder: Path) -> None:
    """Raise unless the file is here or its server offers it."""
    path = download.path(folder)
    if path.exists() or download.pip:  # pip cannot ask for a wheel without getting it
        fetch(download, folder)
        return
    with _explained(download, path), _request(download) as response:
        _refuse_web_page(next(response.iter_content(1024), b""))


@contextmanager
def _explained(download: Download, path: Path) -> Iterator[None]:
    try:
        yield
    except _Refused as cause:
        raise UserError(
            f"cannot download {download.address}: {cause}. To supply it by hand, save it as {path}"
        ) from None


@contextmanager
def _request(download: Download) -> Iterator["requests.Response"]:
    import requests

    headers = {"Accept-Encoding": "identity", "User-Agent": "copysum"}
    if download.hub:
        from huggingface_hub import get_token

        if token := get_token():
            headers["Authorization"] = f"Bearer {token}"
    timeout = (CONNECT_SECONDS, READ_SECONDS)
    try:
        response = requests.get(download.address, headers=headers, stream=True, timeout=timeout)
    except requests.exceptions.SSLError:
        raise _Refused("no secure connection to the server") from None
    except requests.RequestException:
        raise _Refused("the server cannot be reached") from None
    with response:
        if response.status_code != 200:
            raise _Refused(f"the server answered {response.status_code} {response.reason}")
        try:
            yield response
        except requests.RequestException:  # also a body that is shorter than its Content-Length
            raise _Refused("the transfer broke off") from None


def _get_address(download: Download, target: Path) -> None:
    from tqdm import tqdm

    with _request(download) as response, target.open("wb") as file:
        length = response.headers.get("Content-Length", "")
        with tqdm(
            desc=download.name, total=int(length) if length.isdigit() else None, unit="B", unit_scale=True
        ) as bar:
            for block in response.iter_content(1 << 18):
                bar.update(file.write(block))


def _get_wheel(download: Download, target: Path) -> None:
    """pip knows the user's index and mirrors. Only a source archive would run code, and none is accepted."""
    note(f"Downloading {download.address}")
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary", ":all:", "--no-input"]
        command += ["--disable-pip-version-check", "--retries", "1", "--timeout", "6", "--dest", folder]
        result = subprocess.run([*command, str(download.pip)], capture_output=True, text=True, errors="replace")
        wheels = list(Path(folder).glob("*.whl"))
        if result.returncode or not wheels:
            last = (result.stderr.strip().splitlines() or ["no message"])[-1].removeprefix("ERROR: ")
            raise _Refused(f"`pip download` failed ({last})")
        shutil.move(wheels[0], target)


def _refuse_web_page(start: bytes) -> None:
    if not start:
        raise _Refused("it is empty")
    if _HTML.match(start):
        raise _Refused("it is a web page, not the file")


def _verify(download: Download, path: Path) -> None:
    with path.open("rb") as file:
        _refuse_web_page(file.read(1024))
        file.seek(max(0, path.stat().st_size - 4))
        end = file.read()
    if download.sha256 and (found := sha256(path)) != download.sha256:
        raise _Refused(f"its SHA-256 is {found}, not {download.sha256}")
    if download.name.endswith(".parquet") and end != b"PAR1":
        raise _Refused("it is not a whole Parquet file")
    if (download.member or download.name.endswith(".zip")) and not zipfile.is_zipfile(path):
        raise _Refused("it is not a whole zip file")


def _check_present(download: Download, path: Path) -> None:
    """Check a file that was put here by hand or has changed, and spare the others a second hashing."""
    marker = path.parent / ".checked"
    if marker.exists() and marker.read_text() == _stamp(download, path):
        return
    try:
        _verify(download, path)
    except _Refused as cause:
        raise UserError(f"{path} is refused: {cause}. Replace it, or delete it to download it again") from None
    _mark_checked(download, path)


def _stamp(download: Download, path: Path) -> str:
    status = path.stat()
    return fingerprint(download.sha256, status.st_size, status.st_mtime_ns)


def _mark_checked(download: Download, path: Path) -> None:
    remove(path.parent / "members")
    write_text(path.parent / ".checked", _stamp(download, path))


def _extract(archive: Path, member: str) -> Path:
    target = archive.parent / "members" / fingerprint(member)[:10] / _last_part(member)
    try:
        with zipfile.ZipFile(archive) as opened:
            if member not in opened.namelist():
                raise UserError(f"{archive} has no member {member}: it holds {', '.join(opened.namelist()[:8])}")
            if not target.exists() or target.stat().st_size != opened.getinfo(member).file_size:
                with atomic(target) as temporary, opened.open(member) as source, temporary.open("wb") as file:
                    shutil.copyfileobj(source, file)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{archive} is damaged ({error}). Delete it to download it again") from None
    return target


def _last_part(name: str) -> str:
    return PurePosixPath(name.replace("\\", "/")).name
