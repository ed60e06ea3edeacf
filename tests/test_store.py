import errno
import multiprocessing
import os
import shutil
import signal
import time
from pathlib import Path

import pytest
import torch

from copysum.compute.hardware import CPU, Hardware
from copysum.embeddings import store
from copysum.embeddings.contextual import elmo_spec, hub_spec, load_contextual
from copysum.embeddings.settings import ContextualSettings, ContextualSpec
from copysum.embeddings.store import frozen_vectors
from copysum.errors import UserError
from tests.tiny_models import tiny_bert, tiny_elmo

SPEC = ContextualSpec(kind="hub", model="numbers", revision="1", layers=[1], width=2)
TEXTS = [[str(10 * text + word) for word in range(text % 4)] for text in range(1, 13)]  # every fourth is empty
ALL = range(len(TEXTS))
FORK = multiprocessing.get_context("fork")


class Numbers(torch.nn.Module):
    """The word "7" has the vector (7, 7). Calls `before(n)` ahead of its nth batch."""

    def __init__(self, before=lambda call: None):
        super().__init__()
        self.before, self.calls, self.seen = before, 0, []

    def forward(self, texts):
        self.calls += 1
        self.seen += texts
        self.before(self.calls)
        return numbers(texts)


def numbers(texts):
    longest = max(map(len, texts))
    padded = torch.tensor([[float(word) for word in text] + [0.0] * (longest - len(text)) for text in texts])
    return padded[:, :, None, None].repeat(1, 1, 1, 2)


def build(root, model=None, texts=TEXTS, spec=SPEC, budget=1, hardware=CPU):
    return frozen_vectors(spec, lambda: model or Numbers(), texts, root, budget, hardware)


def assert_whole(vectors):
    assert torch.equal(vectors(ALL), numbers(TEXTS).half())


@pytest.fixture(autouse=True)
def four_chunks(monkeypatch):
    monkeypatch.setattr(store, "WORDS_PER_CHUNK", 9)


def test_a_batch_has_the_order_asked_for_and_its_own_length(tmp_path):
    batch = build(tmp_path)([5, 3, 0])
    assert batch.dtype == torch.float16
    assert batch[:, :, 0, 0].tolist() == [[60, 61], [0, 0], [10, 0]]


def test_a_store_is_found_again_without_loading_the_model(tmp_path):
    build(tmp_path)
    assert_whole(frozen_vectors(SPEC, lambda: pytest.fail("loaded"), TEXTS, tmp_path, 1, CPU))


def test_other_texts_models_and_precisions_have_their_own_store(tmp_path):
    build(tmp_path, texts=[["1", "2"], ["3"]])
    build(tmp_path, texts=[["1"], ["2", "3"]])
    build(tmp_path, texts=[["1"], ["2", "3"]], spec=SPEC.model_copy(update={"revision": "2"}))
    build(tmp_path, texts=[["1"], ["2", "3"]], hardware=Hardware(CPU.device, bf16=True))
    assert len(list(tmp_path.glob("*.f16"))) == 4


def test_a_smaller_subset_is_copied_without_loading_the_model(tmp_path):
    build(tmp_path)
    texts = [TEXTS[6], TEXTS[3], TEXTS[1]]
    vectors = frozen_vectors(SPEC, lambda: pytest.fail("loaded"), texts, tmp_path, 1, CPU)
    assert vectors([0, 1, 2])[:, :, 0, 0].tolist() == [[70, 71, 72], [0, 0, 0], [20, 21, 0]]


def test_a_larger_subset_computes_only_its_new_texts(tmp_path):
    build(tmp_path, texts=TEXTS[2:9])
    model = Numbers()
    assert_whole(build(tmp_path, model))
    assert model.seen == [["10"], ["20", "21"], ["100", "101"], ["110", "111", "112"]]


@pytest.mark.parametrize("other", ["model", "precision", "cut short", "deleted"])
def test_nothing_is_copied_from_a_store_that_does_not_fit(tmp_path, other):
    spec = SPEC.model_copy(update={"revision": "2"}) if other == "model" else SPEC
    build(tmp_path, texts=TEXTS[:6], spec=spec, hardware=Hardware(CPU.device, bf16=other == "precision"))
    [path] = tmp_path.glob("*.f16")
    if other == "cut short":
        os.truncate(path, 4)
    if other == "deleted":
        path.unlink()
    model = Numbers()
    assert_whole(build(tmp_path, model))
    assert model.seen == TEXTS


def test_over_budget_nothing_is_written(tmp_path):
    assert_whole(build(tmp_path, budget=71e-9))  # 18 words of 4 bytes
    assert not list(tmp_path.iterdir())
    build(tmp_path, budget=73e-9)
    assert [path.stat().st_size for path in tmp_path.glob("*.f16")] == [72]


def test_texts_without_words(tmp_path):
    assert build(tmp_path, texts=[[], []])([1]).shape == (1, 0, 1, 2)


def test_huge_values_stay_finite(tmp_path):
    assert build(tmp_path, texts=[["1e9"]])([0]).isfinite().all()


def test_resumes_after_sigkill(tmp_path):
    doomed = Numbers(lambda call: call == 4 and os.kill(os.getpid(), signal.SIGKILL))
    process = FORK.Process(target=build, args=(tmp_path, doomed))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL and not list(tmp_path.glob("*.f16"))
    model = Numbers()
    assert_whole(build(tmp_path, model))
    assert model.calls == 2  # the last chunk written is not trusted


@pytest.mark.parametrize("suffix", [".f16", ".partial"])
@pytest.mark.parametrize("size", [0, 25, 71, 100])
def test_a_file_of_the_wrong_size_is_mended(tmp_path, suffix, size):
    build(tmp_path)
    [path] = tmp_path.glob("*.f16")
    os.truncate(path.rename(path.with_suffix(suffix)), size)
    assert_whole(build(tmp_path))


@pytest.mark.parametrize(
    ("pattern", "damage"), [("*.f16", b"\0" * 72), ("*.json", b""), ("*.json", b'{"texts": ['), ("*.json", b"[]")]
)
@pytest.mark.parametrize("texts", [TEXTS, TEXTS[:6]])
def test_a_damaged_store_or_listing_is_neither_read_nor_copied(tmp_path, pattern, damage, texts):
    build(tmp_path)
    [path] = tmp_path.glob(pattern)
    written = path.stat().st_mtime
    path.write_bytes(damage)
    os.utime(path, (written + 1, written + 1))  # the clock may not have moved
    model = Numbers()
    assert torch.equal(build(tmp_path, model, texts)(range(6)), numbers(TEXTS[:6]).half())
    assert model.seen == texts


def test_a_store_that_was_copied_elsewhere_is_still_whole(tmp_path):
    build(tmp_path)
    os.utime(next(tmp_path.glob("*.f16")), (1, 1))
    assert_whole(frozen_vectors(SPEC, lambda: pytest.fail("loaded"), TEXTS, tmp_path, 1, CPU))


def test_a_change_to_the_pooling_code_gives_new_vectors(tmp_path, monkeypatch):
    library = shutil.copytree(Path(store.__file__).parents[1], tmp_path / "copysum")
    monkeypatch.setattr(store, "__file__", library / "embeddings/store.py")
    build(tmp_path / "features")
    code = library / "embeddings/transformer.py"
    code.write_text(code.read_text().replace('"first": slice(1)', '"first": slice(2)'))
    model = Numbers()
    build(tmp_path / "features", model)
    assert model.seen == TEXTS


def test_a_disk_that_fills_up_leaves_nothing_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(UserError, match=r"no room .* features_gb"):
            build(tmp_path)
    assert not list(tmp_path.glob("*.f16"))
    assert_whole(build(tmp_path))


def test_too_little_room_is_said_before_any_work(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=71)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(UserError, match="no room"):
        build(tmp_path, Numbers(lambda _: pytest.fail("computed")))


def test_a_second_process_waits_for_the_first(tmp_path):
    started = FORK.Event()
    process = FORK.Process(target=build, args=(tmp_path, Numbers(lambda _: (started.set(), time.sleep(0.1)))))
    process.start()
    assert started.wait(60)
    model = Numbers()
    assert_whole(build(tmp_path, model))
    process.join()
    assert (model.calls, process.exitcode) == (0, 0)


@pytest.mark.parametrize("kind", ["hub", "elmo"])
def test_stored_vectors_equal_those_computed_per_batch(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(store, "WORDS_PER_CHUNK", 200)
    settings = ContextualSettings(model=str(tmp_path / "model"), layers=[0, -1])
    if kind == "hub":
        tiny_bert(tmp_path / "model", positions=64)
        spec, weights = hub_spec(settings), None
    else:
        weights = tiny_elmo(tmp_path / "model") / "weights.hdf5"
        spec = elmo_spec(settings, weights, weights.with_name("options.json"))
    texts = [
        (["the", "quick", "brown", "fox", "ran", "off"] * 9)[start : start + 5 * start % 41] for start in range(12)
    ]
    random_state = torch.get_rng_state()
    stored, computed = (
        frozen_vectors(spec, lambda: load_contextual(spec, weights), texts, root, 1, CPU) for root in (tmp_path, None)
    )
    for indices in ([7, 0, 11], [3], range(12)):
        torch.testing.assert_close(stored(indices), computed(indices))  # to float16's last bit
    assert torch.equal(torch.get_rng_state(), random_state)
