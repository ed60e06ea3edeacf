"""Downloads from a local server that is busy or cuts connections."""

import os
import random
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import close_session, constants

from copysum import progress
from copysum.errors import UserError
from copysum.storage import transfer
from copysum.storage.downloads import Download, fetch
from tests.test_downloads import point_at

BODY = random.Random(0).randbytes(1000)


class Handler(BaseHTTPRequestHandler):
    """Each request takes the next of the server's `faults`: a status with its Retry-After, or the bytes to a cut."""

    def do_GET(self):
        server = self.server
        server.asked.append(self.headers)
        fault = server.faults.pop(0) if server.faults else None
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.ranges else 0
        if isinstance(fault, tuple):
            self.send_response(fault[0])
            self.send_header("Retry-After", fault[1])
            self.end_headers()
            return
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(server.body) - start))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(server.body) - 1}/{len(server.body)}")
        self.end_headers()
        self.wfile.write(server.body[start:][:fault])

    def log_message(self, *_):
        pass


@contextmanager
def serving(monkeypatch, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        server.body, server.ranges, server.faults, server.asked, server.slept = BODY, True, [], [], []
        server.download = Download(url=f"{url}/a.bin")
        point_at(monkeypatch, url)
        monkeypatch.setattr(time, "sleep", server.slept.append)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as server:
        yield server


def test_a_cut_connection_goes_on_where_it_ended(server, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 10)
    server.faults = [None] + [100] * 6 + [390]  # more cuts than retries, but each brings something
    assert fetch(server.download, tmp_path).read_bytes() == BODY
    ranges = [headers["Range"] for headers in server.asked[2:]]
    assert ranges == [f"bytes={start}-" for start in (100, 200, 300, 400, 500, 600, 990)]


def test_a_download_that_never_ends_leaves_nothing_and_says_what_to_do(server, tmp_path):
    server.ranges, server.faults = False, [None] + [990] * 6
    with pytest.raises(UserError, match=r"connection failed .* run the same command again\. To supply it by hand"):
        fetch(server.download, tmp_path)
    assert {path.name for path in tmp_path.glob("*/*")} <= {".lock"}
    assert fetch(server.download, tmp_path).read_bytes() == BODY


@pytest.mark.parametrize(("status", "as_date"), [(429, False), (503, False), (429, True)])
def test_a_busy_server_is_given_the_time_it_asks_for(server, tmp_path, capsys, status, as_date):
    server.faults = [(status, formatdate(time.time() + 100, usegmt=True) if as_date else "100")]
    assert fetch(server.download, tmp_path).read_bytes() == BODY
    assert server.slept == [pytest.approx(101, abs=10 if as_date else 1)]
    assert "127.0.0.1 is busy, and asks us to wait" in capsys.readouterr().err


def test_a_passing_fault_is_retried(server, tmp_path):
    server.faults = [(500, ""), (502, "")]
    assert fetch(server.download, tmp_path).read_bytes() == BODY


@pytest.mark.parametrize(("wait", "requests"), [("86400", 1), ("1", transfer.RETRIES + 1)])
def test_a_server_that_stays_busy_is_told_as_such(server, tmp_path, wait, requests):
    server.faults = [(429, wait)] * 10
    with pytest.raises(UserError, match=r"too many requests \(HTTP 429\)"):
        fetch(server.download, tmp_path)
    assert len(server.asked) == requests


@pytest.mark.parametrize("place", [{}, {"url": None, "pip": "news==1.0"}])
def test_offline_mode_asks_nobody(server, tmp_path, monkeypatch, place):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)  # the client has read the variable on import
    with pytest.raises(UserError, match="HF_HUB_OFFLINE forbids"):
        fetch(server.download.model_copy(update=place), tmp_path)
    assert server.asked == []


def test_who_asks_and_who_gets_the_token(server, tmp_path, monkeypatch):
    monkeypatch.delenv("COPYSUM_CONTACT", raising=False)
    fetch(server.download, tmp_path)
    monkeypatch.setenv("COPYSUM_CONTACT", "me@example.org")
    fetch(Download(hub="some/repo", file="a.bin"), tmp_path)
    plain, hub = server.asked[1::2]
    assert plain["User-Agent"].startswith("copysum/") and "contact: the copysum project" in plain["User-Agent"]
    assert "contact: me@example.org" in hub["User-Agent"]
    assert (plain["Authorization"], hub["Authorization"]) == (None, "Bearer test")


def test_a_long_download_shows_its_progress(server, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    monkeypatch.setattr(transfer, "Progress", lambda **options: progress.Progress(**options, delay=0, mininterval=0))
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 400)
    fetch(server.download, tmp_path)
    assert "a.bin: 40% (400 of 1.00k)" in capsys.readouterr().err


def test_ssl_cert_file_names_whom_to_trust(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=127.0.0.1"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serving(monkeypatch, tls) as server:
        with pytest.raises(UserError, match=r"not trusted .* SSL_CERT_FILE"):
            fetch(server.download, tmp_path)
        monkeypatch.setenv("SSL_CERT_FILE", os.fspath(certificate))
        close_session()  # it reads the variable once
        try:
            assert fetch(server.download, tmp_path).read_bytes() == BODY
        finally:
            close_session()
        for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):  # pip puts these first
            monkeypatch.delenv(name, raising=False)
        with pytest.raises(UserError, match="pip download"):  # the server is no index, but pip gets to ask it
            fetch(Download(pip="news==1.0"), tmp_path)
        assert server.asked[-1]["User-Agent"].startswith("pip/")
