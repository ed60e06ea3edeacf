import json
import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer

from copysum.embeddings.contextual import hub_spec, load_contextual
from copysum.embeddings.settings import ContextualSettings
from copysum.embeddings.transformer import split_words, windows
from copysum.errors import UserError
from copysum.hub.lookup import warn_of_other_language
from copysum.systems.copynet.encoders import ScalarMix
from tests import tiny_models

KINDS = ["bert", "roberta", "gpt", "gpt2", "bart"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {kind: getattr(tiny_models, f"tiny_{kind}")(tmp_path_factory.mktemp(kind)) for kind in [*KINDS, "xlnet"]}


def load(folder, **settings):
    return load_contextual(hub_spec(ContextualSettings(model=str(folder), **settings)))


def stock_states(folder, text):
    """Every layer of the untouched model, and the pieces' places in the text."""
    model = AutoModel.from_pretrained(folder)
    encoded = AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    model = model.get_encoder() if model.config.is_encoder_decoder else model
    return torch.cat(model(encoded["input_ids"], output_hidden_states=True).hidden_states), encoded


@pytest.mark.parametrize("kind", [*KINDS, "xlnet"])
@pytest.mark.parametrize("layers", [[-1], [-2], [0], [2, 0]])
def test_a_word_has_the_stock_models_vector_of_its_last_piece(folders, kind, layers):
    states, encoded = stock_states(folders[kind], "the cat ran")
    pieces = [encoded.char_to_token(character) for character in (2, 6, 10)]
    vectors = load(folders[kind], layers=layers, pooling="last")([["the", "cat", "ran"]])
    torch.testing.assert_close(vectors[0], states[layers][:, pieces].transpose(0, 1))


@pytest.mark.parametrize(("pooling", "pieces"), [("first", [2]), ("mean", [2, 3, 4])])
def test_pooling(folders, pooling, pieces):
    states, _ = stock_states(folders["bert"], "the cat")  # [CLS] the c ##a ##t [SEP]
    vectors = load(folders["bert"], pooling=pooling)([["the", "cat"]])
    torch.testing.assert_close(vectors[0, 1, 0], states[-1, pieces].mean(0))


def test_the_space_before_a_word_is_its_own(folders):
    tokenizer = AutoTokenizer.from_pretrained(folders["roberta"])
    [words] = split_words(tokenizer, [["in", "the", "ü"]])
    assert [tokenizer.decode(word) for word in words] == ["in", " the", " ü"]


@given(st.integers(0, 300), st.integers(1, 64))
def test_windows_keep_every_piece_once_with_context_around_it(length, size):
    found = list(windows(length, size))
    assert [piece for window in found for piece in window.kept] == list(range(length))
    for read, kept in found:
        assert len(read) <= size
        assert read.start <= max(0, kept.start - size // 8)
        assert read.stop >= min(length, kept.stop + size // 8)


@pytest.mark.parametrize("pieces", [510, 511, 1021])
@pytest.mark.parametrize(("pooling", "letter"), [("first", 0), ("last", -1)])
def test_long_texts_keep_one_vector_per_word_in_order(folders, pieces, pooling, letter):
    # Words of four pieces: one lies across the window's edge (510), and one across the cut in the overlap (447).
    letters = (tiny_models.CHARACTERS[:51] * 30)[:pieces]
    words = [letters[start : start + 4] for start in range(0, pieces, 4)]
    model = load(folders["bert"], layers=[0], pooling=pooling)
    assert sum(map(len, split_words(model.tokenizer, [words])[0])) == pieces
    # Without positions, layer 0 tells which piece a vector is from.
    torch.nn.init.zeros_(model.model.embeddings.position_embeddings.weight)
    torch.testing.assert_close(model([words])[0], model([[word] for word in words])[:, 0])
    assert len(model([words])[0].unique(dim=0)) == len({(word[letter], len(word) == 1 or not letter) for word in words})


def test_a_later_window_equals_the_stock_model_on_those_pieces(folders):
    words = list((tiny_models.CHARACTERS[:52] * 10)[:511])
    states, _ = stock_states(folders["bert"], " ".join(words[384:]))  # 510 less twice 63
    torch.testing.assert_close(load(folders["bert"])([words])[0, 447:, 0], states[-1, 1 + 63 : -1])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "words",
    [["Donaudampfschifffahrt"] * 400, ["a", "\u200b", "\xad", "b"], ["\u200b"], ["x" * 2000, "日本語", "🙂", "b"]],
    ids=["compounds", "no pieces", "nothing but", "huge and foreign"],
)
def test_every_word_gets_one_finite_vector(folders, kind, words):
    with torch.no_grad():
        vectors = load(folders[kind])([words])
    assert vectors.shape == (1, len(words), 1, tiny_models.WIDTH)
    assert vectors.isfinite().all() and vectors.any(dim=-1).all()


def test_a_cased_model_sees_the_text_as_written(folders):
    vectors = load(folders["bert"], pooling="mean")([["mochte"], ["möchte"], ["Mochte"]])
    assert len(vectors.unique(dim=0)) == 3


def test_a_spelled_out_special_token_is_text(folders):
    tokenizer = AutoTokenizer.from_pretrained(folders["bert"])
    assert tokenizer.sep_token_id not in split_words(tokenizer, [["[SEP]"]])[0][0]


@pytest.mark.parametrize("kind", KINDS)
def test_padding_is_zero_and_changes_nothing(folders, kind):
    model = load(folders[kind])
    batch = model([["a", "cat", "sat"], [], ["the", "dog", "ran", "on"]])
    torch.testing.assert_close(batch[0, :3], model([["a", "cat", "sat"]])[0])
    assert not batch[0, 3:].any() and not batch[1].any()
    assert model([[]]).shape == (1, 0, 1, tiny_models.WIDTH)


@pytest.mark.parametrize("kind", KINDS)
def test_blocks_hold_every_parameter_top_first_and_all_can_learn(folders, kind):
    model = load(folders[kind])
    blocks = model.blocks()
    assert sorted(id(weight) for block in blocks for weight in block) == sorted(map(id, model.parameters()))
    assert len(blocks) == tiny_models.LAYERS + 1
    assert any(weight is model.model.get_input_embeddings().weight for weight in blocks[-1])
    assert any(".1." in name and weight is blocks[0][0] for name, weight in model.named_parameters())
    model([["the", "cat"]]).square().sum().backward()
    assert all(weight.grad is not None for weight in model.parameters())


def test_layers_above_the_highest_are_dropped(folders):
    assert len(load(folders["bert"], layers=[1]).model.encoder.layer) == 1
    with pytest.raises(UserError, match="has no layer 3, only 0 to 2"):
        load(folders["bert"], layers=[3])


def test_a_folder_that_changed_is_refused(folders, tmp_path):
    folder = shutil.copytree(folders["bert"], tmp_path / "model")
    spec = hub_spec(ContextualSettings(model=str(folder)))
    weights = load_file(folder / "model.safetensors")
    save_file({name: weight + 1 for name, weight in weights.items()}, folder / "model.safetensors")
    with pytest.raises(UserError, match="have changed"):
        load_contextual(spec)


def without_a_layer(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({name: w for name, w in weights.items() if ".1." not in name}, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "pickled weights"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"\0" * 9), "cannot load the model"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "no tokenizer files"),
        (without_a_layer, "no weights for encoder.layer.1"),
        (shutil.rmtree, "does not exist"),
    ],
)
def test_a_broken_folder_gives_one_line(folders, tmp_path, damage, message):
    folder = shutil.copytree(folders["bert"], tmp_path / "model")
    damage(folder)
    with pytest.raises(UserError, match=message) as error:
        load(folder)
    assert "\n" not in str(error.value)


def test_a_sentencepiece_file_alone_names_what_is_missing(folders, tmp_path):
    folder = shutil.copytree(folders["xlnet"], tmp_path / "model")
    (folder / "tokenizer.json").rename(folder / "spiece.model")
    with pytest.raises(UserError, match="pip install sentencepiece protobuf") as error:
        load(folder)
    assert "tiktoken" not in str(error.value)


def test_loading_prints_nothing(folders, capfd):
    load(folders["gpt2"])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("card", "language", "warned"),
    [
        ("language: en", "fr", True),
        ("language:\n- en\n- de", "zh-Hans", True),
        ("language: fi", "fil", True),
        ("language: en", "en-GB", False),
        ("language: [en, fr]", "fr", False),
        ("language: [en, multilingual]", "fr", False),
        ("language: French", "fr", False),
        ("license: mit", "fr", False),
        ("language: [", "fr", False),
    ],
)
def test_a_model_for_another_language_gets_a_warning(tmp_path, capsys, card, language, warned):
    (tmp_path / "README.md").write_text(f"---\n{card}\n---\nA model.")
    warn_of_other_language(str(tmp_path), None, language)
    assert (f"the corpus is in {language}" in capsys.readouterr().err) == warned


def test_a_models_own_code_is_not_run(folders, tmp_path):
    folder = shutil.copytree(folders["bert"], tmp_path / "model")
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(UserError, match="custom code"):
        load(folder)
    assert not (tmp_path / "ran").exists()


def test_scalar_mix():
    layers = torch.tensor([[1.0, 2.0], [5.0, 10.0]]).view(1, 1, 2, 2).half()
    mix = ScalarMix(2)
    assert mix(layers).tolist() == [[[3, 6]]]
    mix.load_state_dict({"weights": torch.tensor([3.0, 1.0]).log(), "scale": torch.tensor(2.0)})
    torch.testing.assert_close(mix(layers), torch.tensor([[[4.0, 8.0]]]))
    assert not list(ScalarMix(1).parameters())
    assert ScalarMix(1)(layers[:, :, :1]).tolist() == [[[1, 2]]]


@pytest.mark.slow
def test_real_minilm():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    model = load(name)
    assert len(model.spec.revision) == 40
    with torch.no_grad():
        vectors = model([["the", "cat"], ["Donaudampfschifffahrt"] * 400])
    torch.testing.assert_close(vectors[0, :2, 0], stock_states(name, "the cat")[0][-1, 1:3], atol=1e-4, rtol=0)
    assert vectors[1].isfinite().all() and vectors[1].any(dim=-1).all()
