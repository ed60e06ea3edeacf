import json

import h5py
import numpy as np
import pytest
import torch

from copysum.embeddings.contextual import elmo_files, elmo_spec, load_contextual
from copysum.embeddings.elmo import Elmo, _renamed
from copysum.embeddings.settings import ContextualSettings, ContextualSpec, ElmoOptions
from copysum.errors import UserError
from tests.tiny_models import ELMO_OPTIONS, elmo_layout, tiny_elmo

DOWNLOADS = {"weights": {"url": "http://localhost/weights.hdf5"}, "options": {"url": "http://localhost/options.json"}}
A, B = ["The", "cat", "sat", "on", "the", "mat", "."], ["Bären", "mögen", "Honig"]


def load(folder, layers=None):
    settings = ContextualSettings(elmo=DOWNLOADS, layers=layers)
    weights, options = elmo_files(settings.elmo, folder, folder)
    return load_contextual(elmo_spec(settings, weights, options), weights)


@pytest.fixture
def folder(tmp_path):
    return tiny_elmo(tmp_path)


def test_equals_the_vectors_of_the_original_implementation(real_data):
    folder = real_data / "elmo"
    # Only the first sentence of each list was read from a fresh state.
    texts = [sentences[0].split() for sentences in json.loads((folder / "sentences.json").read_text())]
    vectors = load(folder)(texts).detach().numpy()
    for number, text in enumerate(texts):
        with h5py.File(folder / f"lm_embeddings_{number}.hdf5") as file:
            expected = np.concatenate([file["0"][0], file["0"][1]], axis=-1)
        np.testing.assert_allclose(vectors[number, : len(text), 2], expected, atol=1e-5, rtol=0)


def by_the_formulas(file, words):
    """ELMo's layers from the file's own arrays, a word and a step at a time, in float64 and without torch."""

    def array(name):
        return np.array(file[name], np.float64)

    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    def token(characters):
        rows = array("char_embed")[([258, *characters[:48], 259] + [260] * 50)[:50]]
        features = []
        for n, (size, _) in enumerate(ELMO_OPTIONS["char_cnn"]["filters"]):
            windows = [np.tensordot(rows[at : at + size], array(f"CNN/W_cnn_{n}")[0]) for at in range(51 - size)]
            features += list(np.max(windows, axis=0) + array(f"CNN/b_cnn_{n}"))
        x = np.maximum(features, 0)
        for part in ("CNN_high_0", "CNN_high_1"):
            gate = sigmoid(x @ array(f"{part}/W_carry") + array(f"{part}/b_carry"))
            x = gate * np.maximum(x @ array(f"{part}/W_transform") + array(f"{part}/b_transform"), 0) + (1 - gate) * x
        return x @ array("CNN_proj/W_proj") + array("CNN_proj/b_proj")

    def lstm(direction, layer, inputs):
        part, state, cell = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell", np.zeros(8), np.zeros(12)
        for x in inputs:
            i, j, f, o = np.split(np.concatenate([x, state]) @ array(f"{part}/W_0") + array(f"{part}/B"), 4)
            cell = np.clip(sigmoid(f + 1) * cell + sigmoid(i) * np.tanh(j), -3, 3)
            state = np.clip((sigmoid(o) * np.tanh(cell)) @ array(f"{part}/W_P_0"), -3, 3)
            yield state

    tokens = np.array([token([256]), *(token(word.encode()) for word in words), token([257])])
    halves = []
    for direction, step in enumerate((1, -1)):
        first = np.array(list(lstm(direction, 0, tokens[::step])))
        second = first + list(lstm(direction, 1, first))
        halves.append(np.stack([tokens, first[::step], second[::step]], axis=1))
    return np.concatenate(halves, axis=2)[1:-1]


def test_equals_the_formulas(folder):
    texts = [B, [*A * 5, "x" * 60]]  # more steps than are taken at once, and more characters than are read
    vectors = load(folder)(texts).detach().numpy()
    with h5py.File(folder / "weights.hdf5") as file:
        arrays = {name: file[name][:] for name in elmo_layout(ELMO_OPTIONS)}
    for found, words in zip(vectors, texts, strict=True):
        np.testing.assert_allclose(found[: len(words)], by_the_formulas(arrays, words), atol=1e-5, rtol=0)


def test_the_tiny_model_has_the_real_layout(real_data):
    shapes = {}
    with h5py.File(real_data / "elmo" / "lm_weights.hdf5") as file:
        file.visititems(lambda name, item: shapes.update({name: item.shape} if hasattr(item, "shape") else {}))
    assert elmo_layout(json.loads((real_data / "elmo" / "options.json").read_text())) == shapes


def test_the_published_options_give_the_published_shapes(real_data):
    options = json.loads((real_data / "elmo" / "elmo_2x4096_512_2048cnn_2xhighway_options.json").read_text())
    with torch.device("meta"):
        elmo = Elmo(ElmoOptions(**options), [0, 1, 2])
    shapes = {name: weight.shape for name, weight in elmo.state_dict().items()}
    assert round(sum(shape.numel() for shape in shapes.values()) / 1e6, 1) == 93.6  # as its authors give it
    assert shapes["cnn.projection.weight"] == (512, 2048)
    assert shapes["backwards.1.projection.weight"] == (512, 4096)
    file = {name: np.empty(shape, np.float32) for name, shape in elmo_layout(options).items()}
    assert {name: weight.shape for name, weight in _renamed(file, elmo)} == shapes


def test_no_state_is_carried_between_batches(folder):
    elmo = load(folder)
    first, _, again = elmo([A]), elmo([B]), elmo([A])
    assert torch.equal(first, again)


def test_neighbours_change_nothing_and_padding_is_zero(folder):
    elmo = load(folder)
    batch = elmo([B, [], A * 10, ["\u200b", "ü" * 200]])
    assert batch.shape == (4, 70, 3, 16) and batch.isfinite().all()
    torch.testing.assert_close(batch[0, :3], elmo([B])[0])
    assert not batch[0, 3:].any() and not batch[1].any()
    assert elmo([[]]).shape == (1, 0, 3, 16)


def test_layer_0_knows_no_context_and_each_direction_only_its_own_side(folder):
    one, other = load(folder)([["a", "cat", "ran"], ["a", "cat", "sat"]])[:, 1]
    torch.testing.assert_close(one[0], other[0])
    torch.testing.assert_close(one[:, :8], other[:, :8])
    assert not torch.allclose(one[1, 8:], other[1, 8:])


def test_cell_and_output_are_clipped():
    options = ELMO_OPTIONS | {"lstm": ELMO_OPTIONS["lstm"] | {"cell_clip": 1.5}}
    lstm = Elmo(ElmoOptions(**options), [1]).forwards[0]
    with torch.no_grad():  # every gate wide open: the cell would count 1, 2, 3
        lstm.input.bias.fill_(100)
        lstm.projection.weight.fill_(1 / 12)[1].fill_(1)
    states = lstm(torch.zeros(3, 8), [1, 1, 1])
    torch.testing.assert_close(states[:, 0], torch.tensor([1, 1.5, 1.5]).tanh())
    assert states[:, 1].tolist() == [3, 3, 3]


def test_a_lower_layer_needs_none_above_it(folder):
    lower = load(folder, layers=[1])
    assert len(lower.blocks()) == 2
    torch.testing.assert_close(lower([A])[:, :, 0], load(folder)([A])[:, :, 1])


@pytest.mark.parametrize("bf16", [False, True])
def test_every_parameter_learns(folder, bf16):
    elmo = load(folder)
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        elmo([A, B]).square().sum().backward()
    blocks = elmo.blocks()
    assert sum(map(len, blocks)) == len(list(elmo.parameters()))
    assert blocks[0][0] is elmo.forwards[1].input.weight and blocks[-1][0] is elmo.cnn.embedding.weight
    assert all(weight.grad.any() for block in blocks for weight in block)


def test_spec_and_state_rebuild_the_model_without_its_files(folder):
    spec = elmo_spec(ContextualSettings(elmo=DOWNLOADS), folder / "weights.hdf5", folder / "options.json")
    elmo = load(folder)
    rebuilt = load_contextual(ContextualSpec.model_validate_json(spec.model_dump_json()))
    rebuilt.load_state_dict(elmo.state_dict())
    assert torch.equal(rebuilt([A]), elmo([A]))


def test_the_published_file_names_are_found(folder):
    before = load(folder)([A])
    for name in ("weights.hdf5", "options.json"):
        (folder / name).rename(folder / f"elmo_2x4096_{name}")
    assert torch.equal(load(folder)([A]), before)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("weights.hdf5", "<html>", "not a whole weights file"),
        ("more_weights.hdf5", "", r"one \*weights.hdf5, and holds 2"),
        ("options.json", "{", "not valid JSON"),
        ("options.json", json.dumps({"lstm": ELMO_OPTIONS["lstm"]}), "missing key char_cnn"),
        ("options.json", json.dumps(ELMO_OPTIONS).replace('"dim": 12', '"dim": 13'), "does not fit its options"),
    ],
)
def test_bad_files_give_one_line(folder, name, content, message):
    (folder / name).write_text(content)
    with pytest.raises(UserError, match=message):
        load(folder)
