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
from typing import Annotated, Self
from urllib.parse import quote, unquote, urlsplit

from filelock import FileLock
from pydantic import StringConstraints, model_validator

from copysum.errors import UserError, detail
from copysum.settings import Settings
from copysum.storage.files import atomic, fingerprint, remove, sha256, write_text
from copysum.storage.transfer import GO_ONLINE, RETRIES, failure, is_offline, opened, transfer

_HTML = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head|body)\b", re.I | re.S
)


class Download(Settings):
    """One of `url`, `hub` (with `file`) and `pip`. `member` picks one file, or a folder/, out of a zip or wheel."""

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


def fetch(download: Download, folder: Path) -> Path:
    """The checked file, or its extracted `member`. What lies in `folder` already is not downloaded again."""
    path = download.path(folder)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.parent / ".lock"):
        if not path.exists():
            with _explained(download, path), atomic(path) as partial:
                _download(download, partial)
                _verify(download, partial)
        try:
            _verify_once(download, path)
            return _extract(path, download.member) if download.member else path
        except (ValueError, zipfile.BadZipFile, zlib.error) as cause:
            raise UserError(f"{path} is refused: {cause}. Replace it, or delete it to download it again") from None


def check_reachable(download: Download, folder: Path) -> None:
    """Raise unless the file is here or its server offers it."""
    path = download.path(folder)
    if path.exists() or download.pip:  # pip cannot ask for a wheel without getting it
        fetch(download, folder)
        return
    with _explained(download, path):
        _peek(download)


@contextmanager
def _explained(download: Download, path: Path) -> Iterator[None]:
    try:
        if is_offline():
            raise ValueError("HF_HUB_OFFLINE forbids downloads, so unset it")
        yield
    except Exception as error:  # the hub's client lets the errors of its HTTP library through
        if isinstance(error, OSError) and error.strerror:  # the disk's, not the network's
            raise UserError(f"cannot save {path}: {error.strerror}") from None
        raise UserError(
            f"cannot download {download.address}: {failure(error)}. To supply it by hand, save it as {path}"
        ) from None


def _peek(download: Download) -> None:
    with opened(download.address, download.hub is not None) as response:
        _refuse_web_page(next(response.iter_bytes(1024), b""))


def _download(download: Download, target: Path) -> None:
    if download.pip:
        _get_wheel(download, target)
    else:
        _peek(download)  # waits out a server's passing fault, which the transfer would not
        transfer(download.address, download.hub is not None, target, download.name)


def _get_wheel(download: Download, target: Path) -> None:
    """pip knows the user's index and mirrors. Only a source archive would run code, and none is accepted."""
    detail(f"Downloading {download.address}")
    environment = ({"PIP_CERT": file} if (file := os.environ.get("SSL_CERT_FILE")) else {}) | os.environ
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary", ":all:", "--no-input"]
        command += ["--disable-pip-version-check", "--retries", str(RETRIES), "--dest", folder, str(download.pip)]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment)
        wheels = list(Path(folder).glob("*.whl"))
        if result.returncode or not wheels:
            last = (result.stderr.strip().splitlines() or ["no message"])[-1].removeprefix("ERROR: ")
            raise ValueError(f"`pip download` failed ({last}). {GO_ONLINE}")
        shutil.move(wheels[0], target)


def _refuse_web_page(start: bytes) -> None:
    if not start:
        raise ValueError("it is empty")
    if _HTML.match(start):
        raise ValueError("it is a web page, not the file")


def _verify(download: Download, path: Path) -> None:
    with path.open("rb") as file:
        _refuse_web_page(file.read(1024))
        file.seek(max(0, path.stat().st_size - 4))
        end = file.read()
    if download.sha256 and (found := sha256(path)) != download.sha256:
        raise ValueError(f"its SHA-256 is {found}, not {download.sha256}")
    if download.name.endswith(".parquet") and end != b"PAR1":
        raise ValueError("it is not a whole Parquet file")
    if (download.member or download.name.endswith(".zip")) and not zipfile.is_zipfile(path):
        raise ValueError("it is not a whole zip file")


def _verify_once(download: Download, path: Path) -> None:
    """Check a file that is new or has changed, and spare the others a second hashing."""
    marker, stamp = path.parent / ".checked", fingerprint(download.sha256, path.stat().st_size, path.stat().st_mtime_ns)
    if not marker.exists() or marker.read_bytes() != stamp.encode():
        _verify(download, path)
        remove(path.parent / "members")
        write_text(marker, stamp)


def _extract(archive: Path, member: str) -> Path:
    target = archive.parent / "members" / fingerprint(member)[:10] / _last_part(member)
    with zipfile.ZipFile(archive) as members:
        is_folder = member.endswith("/")
        files = [file for file in members.infolist() if file.filename.startswith(member) and not file.is_dir()]
        if not (files if is_folder else member in members.namelist()):
            raise UserError(f"{archive} has no member {member}: it holds {', '.join(members.namelist()[:8])}")
        if is_folder:  # the files that are whole stay untouched, as another run may be reading them
            members.extractall(
                target.parent, [file for file in files if _crc(target.parent / file.filename) != file.CRC]
            )
            return target.parent / member
        if _crc(target) != members.getinfo(member).CRC:
            with atomic(target) as temporary, members.open(member) as source, temporary.open("wb") as file:
                shutil.copyfileobj(source, file)
    return target


def _crc(path: Path) -> int | None:
    if not path.is_file():
        return None
    crc = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            crc = zlib.crc32(block, crc)
    return crc


def _last_part(name: str) -> str:
    return PurePosixPath(name.replace("\\", "/")).name
