"""The vectors, embed and baseline stages on the shipped params, with downloads from a local server."""

import hashlib
import json
import os
import resource
import socket
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml
from safetensors.numpy import load_file

from copysum.embeddings.settings import ContextualSpec, EmbeddingSettings
from copysum.errors import UserError, exit_on_user_error
from copysum.settings import parse
from copysum.storage.files import JsonLines, read_json, read_jsonl, sha256, write_json, write_jsonl
from copysum.text.vocabulary import Clipped, Vocabulary
from stages import context, embed, predict, settle, vectors, vocab
from tests.tiny_models import tiny_bert, tiny_elmo, tiny_gpt2, tiny_vectors

ROOT = Path(__file__).parents[1]
COMMIT = "c0" * 20
RECORDS = [
    {"id": str(n), "document": f"The cat {n} sat .\nIt slept ." if n else "", "summary": "cat"} for n in range(6)
]


@pytest.fixture
def params(tmp_path, monkeypatch):
    """The shipped params, to be edited in place, in a folder with the stages' inputs."""
    values = yaml.safe_load((ROOT / "params.yaml").read_bytes())
    values["precision"] = "fp32"
    monkeypatch.setattr(context, "_params", lambda: values)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DVC_ROOT", raising=False)
    Vocabulary(["the", "cat"], True).save(Path("vocabulary.json"))
    for name, records in {"train": RECORDS[1:4], "validation": RECORDS[4:], "articles": RECORDS}.items():
        write_jsonl(Path(f"in/{name}.jsonl"), records)
    write_json(Path("in/info.json"), {"language": "en"})
    return values


class Handler(SimpleHTTPRequestHandler):
    def send_head(self):
        if not self.path.startswith(("/busy/", "/down/")):
            return super().send_head()
        self.send_response(429 if self.path.startswith("/busy/") else 503)
        self.send_header("Retry-After", "86400")
        return super().end_headers()

    def end_headers(self):
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{hashlib.sha256(self.path.encode()).hexdigest()}"')
        if not Path(self.translate_path(self.path)).exists():
            self.send_header("X-Error-Code", "EntryNotFound" if "/known/" in self.path else "RepoNotFound")
        super().end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves the folder `site`, also as the hub."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "site")) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{httpd.server_port}"
        monkeypatch.setenv("HF_ENDPOINT", address)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        for name in ("HF_HUB_OFFLINE", "HF_HUB_CACHE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        yield address
        httpd.shutdown()


def publish(path, source):
    target = Path("site", path.lstrip("/"))
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(source.read_bytes())


def redirect(download, source, server):
    """Serve `source` at the download's own path."""
    path = urlsplit(download["url"]).path
    publish(path, source)
    download.update(url=server + path, sha256=sha256(source))


def python(code):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done


def word_vectors(embedding):
    vectors.main(embedding, Path("vocabulary.json"), Path("out.safetensors"))
    return load_file("out.safetensors")["vectors"]


def last_vector(path):
    return pytest.approx([float(number) for number in path.read_text().splitlines()[-1].split()[1:]])


def test_glove_comes_out_of_its_zip(params, server, capsys):
    files = {width: tiny_vectors(f"glove.6B.{width}d.txt", ["dog", "cat"], width) for width in (50, 100)}
    with zipfile.ZipFile("glove.zip", "w") as archive:
        for file in files.values():
            archive.write(file)
    download = params["embeddings"]["glove"]["vectors"]["download"]
    download["sha256"] = sha256(Path("glove.zip"))
    publish(f"stanfordnlp/glove/resolve/{download['revision']}/glove.6B.zip", Path("glove.zip"))
    assert word_vectors("glove")[-1] == last_vector(files[100])
    assert "1 of 2 words have a vector" in capsys.readouterr().err
    params["local"]["vectors"] = "glove.zip"  # the same zip, fetched by hand
    assert word_vectors("glove")[-1] == last_vector(files[100])


@pytest.mark.parametrize("embedding", ["glove_de", "glove_mbert"])
def test_german_glove(params, server, embedding):
    file = tiny_vectors("de.txt", ["cat"], 300)
    redirect(params["embeddings"][embedding]["vectors"]["download"], file, server)
    assert word_vectors(embedding)[-1] == last_vector(file)


def test_vectors_without_a_download_need_a_local_file(params):
    params["embeddings"]["own"] = {"vectors": {"width": 4}}
    with pytest.raises(UserError, match=r"set local\.vectors"):
        word_vectors("own")
    params["local"]["vectors"] = str(tiny_vectors("own.txt", ["cat"], 4))
    assert word_vectors("own").shape == (7, 4)


@pytest.mark.parametrize(("embedding", "stores"), [("elmo", 2), ("elmo_tuned", 0)])
def test_elmo_is_downloaded_and_stored_unless_it_is_tuned(params, server, embedding, stores):
    folder, downloads = tiny_elmo("elmo"), params["embeddings"][embedding]["contextual"]["elmo"]
    redirect(downloads["weights"], folder / "weights.hdf5", server)
    redirect(downloads["options"], folder / "options.json", server)
    embed.main(embedding, Path("in"), Path("out.json"))
    spec = ContextualSpec(**read_json(Path("out.json"))["contextual"])
    assert (spec.depth, spec.width, spec.revision) == (3, 16, sha256(folder / "weights.hdf5"))
    assert len(list(Path("data/features").glob("*.f16"))) == stores


def test_training_finds_the_store_that_embed_filled(params):
    from copysum.compute.hardware import CPU
    from copysum.embeddings.store import frozen_vectors

    params["embeddings"]["bert"]["contextual"]["model"] = str(tiny_bert("bert"))
    params["recipes"][params["recipe"]]["clip"]["source"] = 4
    embed.main("bert", Path("in"), Path("out.json"))
    spec = ContextualSpec(**read_json(Path("out.json"))["contextual"])
    texts = Clipped(JsonLines(Path("in/train.jsonl")), "document", 4)
    stored = frozen_vectors(spec, lambda: pytest.fail("loaded"), texts, context.shared("features"), 1, CPU)
    assert stored([0, 2]).shape == (2, 4, 1, 16)


def test_embed_warns_of_a_model_for_another_language(params, capsys):
    params["embeddings"]["bert"]["contextual"] |= {"model": str(tiny_bert("bert")), "tune": {}}
    Path("bert/README.md").write_text("---\nlanguage: en\n---\n")
    write_json(Path("in/info.json"), {"language": "fr"})
    embed.main("bert", Path("in"), Path("out.json"))
    assert "warning: bert was made for en, and the corpus is in fr" in capsys.readouterr().err


@pytest.mark.parametrize("stage", ["vocab", "vectors", "download", "embed"])
def test_a_full_disk_is_one_line_and_the_old_output_stays(params, server, capsys, stage):
    out, file = Path("out"), tiny_vectors("de.txt", ["cat"], 300)
    redirect(params["embeddings"]["glove_de"]["vectors"]["download"], file, server)
    params["local"] |= {"elmo": str(tiny_elmo("elmo"))} | ({"vectors": str(file)} if stage == "vectors" else {})
    run = {
        "vocab": lambda: vocab.main(Path("in"), out),
        "embed": lambda: embed.main("elmo", Path("in"), out),
    }.get(stage, lambda: vectors.main("glove_de", Path("vocabulary.json"), out))
    out.write_text("old")
    with pytest.raises(SystemExit, match=r"^error: .*(File too large|no room .*)$"), files_limited_to(64):
        run()
    assert out.read_text() == "old"
    run()
    assert out.stat().st_size > 64


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with exit_on_user_error():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_generator_that_was_interrupted_goes_on_to_the_same_summaries(params, monkeypatch):
    from copysum.systems.baselines.continuation import ContinuationSystem

    params["methods"]["gpt2"] |= {"model": str(tiny_gpt2("gpt2")), "tokens": 8}
    params["baselines"] = ["gpt2"]
    settle.main("methods.gpt2", Path("settled"))
    summarize, seen = ContinuationSystem.write, []

    def interrupted_once(self, document):
        seen.append(document)
        if len(seen) == 6:
            raise KeyboardInterrupt
        return summarize(self, document)

    monkeypatch.setattr(ContinuationSystem, "write", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        predict.main("gpt2", Path("in"), Path("resumed"), Path("settled/train.json"))
    predict.main("gpt2", Path("in"), Path("resumed"), Path("settled/train.json"))
    assert len(seen) == 6 + 2
    context.remove(context.shared("resume"))
    predict.main("gpt2", Path("in"), Path("unbroken"), Path("settled/train.json"))
    assert len(seen) == 6 + 2 + 6
    resumed, unbroken = (list(read_jsonl(Path(name, "predictions.jsonl"))) for name in ("resumed", "unbroken"))
    assert resumed == unbroken
    assert [bool(record["prediction"]) for record in resumed] == [False] + [True] * 5


def test_the_light_paths_import_no_torch(params):
    Path("params.yaml").write_text(yaml.safe_dump(params | {"baselines": ["lead1", "first20", "textrank"]}))
    python("""
import sys
from pathlib import Path
from stages import embed, predict, settle, vectors
vectors.main("plain", Path("vocabulary.json"), Path("plain.safetensors"))
embed.main("plain", Path("in"), Path("plain.json"))
for name in ("lead1", "first20", "textrank"):
    settle.main(f"methods.{name}", Path("settled"))
    predict.main(name, Path("in"), Path(name), Path("settled/train.json"))
assert "torch" not in sys.modules
""")
    assert load_file("plain.safetensors") == {}
    assert read_json(Path("plain.json")) == {"contextual": None}
    assert read_json(Path("lead1/system.json"))["factors"] == {"sentences": "1"}
    assert list(read_jsonl(Path("lead1/predictions.jsonl")))[:2] == [
        {"id": "0", "prediction": "", "reference": "cat"},
        {"id": "1", "prediction": "The cat 1 sat .", "reference": "cat"},
    ]


def check(*names):
    """What `check_hub_model` says of each name. The hub's client reads its environment on import."""
    done = python(f"""
import json, sys
from copysum.hub.lookup import check_hub_model, resolve_revision
from copysum.errors import UserError
for name in {names!r}:
    try:
        check_hub_model(name)
        print(json.dumps(resolve_revision(name)))
    except UserError as error:
        print(json.dumps(str(error)))
assert "torch" not in sys.modules
""")
    assert "Retrying" not in done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_checking_a_hub_model(params, server, monkeypatch):
    for name in ("known/good", "known/pickled"):
        publish(f"{name}/resolve/main/config.json", Path("in/info.json"))
    publish("known/good/resolve/main/model.safetensors", Path("in/info.json"))
    names = ("known/good", "known/pickled", "no/such", "not/a/name", "busy/model", "down/model")
    good, pickled, unknown, malformed, busy, down = check(*names)
    assert good == COMMIT
    assert "no model.safetensors" in pickled
    assert "has no model no/such" in unknown
    assert "neither a folder nor" in malformed
    assert "too many requests from you (HTTP 429)" in busy
    assert "has a fault (HTTP 503)" in down

    Path(f"hf/hub/models--known--good/snapshots/{COMMIT}/model.safetensors").write_text("cached")
    with socket.socket() as deaf:  # refuses every connection
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        good, other = check("known/good", "known/other")
    assert good == COMMIT
    assert "cannot be reached" in other and "folder" in other

    monkeypatch.setenv("HF_ENDPOINT", server)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    good, other = check("known/good", "known/other")
    assert good == COMMIT and "HF_HUB_OFFLINE forbids" in other


@pytest.mark.parametrize(
    ("contextual", "message"),
    [({}, "either `model` or `elmo`"), ({"model": "m", "layers": []}, "layers"), ({"model": "m", "pool": 1}, "pool")],
)
def test_bad_settings_are_named(contextual, message):
    with pytest.raises(UserError, match=message):
        parse(EmbeddingSettings, {"contextual": contextual}, "params.yaml")
