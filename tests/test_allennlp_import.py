"""`copysum import-allennlp`, on an archive that AllenNLP wrote and on edited copies of it."""

import io
import json
import tarfile
from pathlib import Path

import pytest
import torch
import typer
from typer.testing import CliRunner

from copysum.cli.convert import import_allennlp as command
from copysum.errors import UserError
from copysum.storage.files import read_json
from copysum.summarizer import Summarizer
from copysum.systems.allennlp.importing import import_allennlp
from copysum.systems.copynet.model import Batch
from copysum.systems.copynet.system import load_model

ARCHIVE = Path(__file__).parent / "allennlp" / "model.tar.gz"
STORED = read_json(ARCHIVE.with_name("linear.json"))
SOURCE_TABLE = "_source_embedder.token_embedder_tokens.weight"


@pytest.fixture
def files():
    with tarfile.open(ARCHIVE) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


@pytest.fixture
def imported(files, tmp_path):
    """Packs `files` as they are by then, and imports them."""

    def pack_and_import(**options):
        with tarfile.open(tmp_path / "model.tar.gz", "w:gz") as archive:
            for name, data in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
        return import_allennlp(tmp_path / "model.tar.gz", tmp_path / "model", **options)

    return pack_and_import


def configure(files, key, value):
    config = section = json.loads(files["config.json"])
    *parents, last = key.split(".")
    for parent in parents:
        section = section[parent]
    section[last] = value
    files["config.json"] = json.dumps(config).encode()


def weights(files):
    return torch.load(io.BytesIO(files["weights.th"]), weights_only=True)


def pickled(value):
    torch.save(value, buffer := io.BytesIO())
    return buffer.getvalue()


def stored_batch_loss(model):
    batch = Batch(*([text.split() for text in column] for column in zip(*STORED["batch"], strict=True)))
    return model(batch).words.item() / len(batch.documents)


def test_the_command_writes_a_model_that_summarizes_as_allennlp_did(tmp_path):
    app = typer.Typer()
    app.command()(command)
    result = CliRunner().invoke(app, [str(ARCHIVE), str(tmp_path), "--source-words", "60", "--language", "de"])
    assert result.exit_code == 0, result.output

    summarizer = Summarizer.load(tmp_path)
    assert (summarizer.system.model.config.clip.source, summarizer.system.model.config.language) == (60, "de")
    assert stored_batch_loss(load_model(tmp_path)) == pytest.approx(STORED["loss"], abs=1e-4)
    sources, beams = STORED["batch"][:4], STORED["searches"]["plain"]["beams"][:4]
    summaries = summarizer.summarize([source.upper() for source, _ in sources])
    assert [summary.lower().split() for summary in summaries] == [found[0]["words"] for found in beams]


def test_an_archive_packed_again_by_hand_reads_the_same(files, imported, tmp_path):
    for name in list(files):
        data = files.pop(name)
        files[f"./{name}"] = data.replace(b"\n", b"\r\n") if name.endswith(".txt") else data
    files |= {"./vocabulary/._source_tokens.txt": b"\x00\x05\xff", "../notes.txt": b"never written"}
    assert stored_batch_loss(imported()) == pytest.approx(STORED["loss"], abs=1e-4)
    assert {path.name for path in tmp_path.iterdir()} == {"model.tar.gz", "model"}
    assert not (tmp_path.parent / "notes.txt").exists()


def test_a_vocabulary_saved_before_the_copy_token_was_added(files, imported):
    files["vocabulary/target_tokens.txt"] = files["vocabulary/target_tokens.txt"].removesuffix(b"@COPY@\n")
    assert stored_batch_loss(imported()) == pytest.approx(STORED["loss"], abs=1e-4)


def test_one_namespace_for_both_sides(files, imported):
    configure(files, "dataset_reader.source_token_indexers.tokens.namespace", "target_tokens")
    words = STORED["namespaces"]["target_tokens"]
    table = torch.arange(len(words) * 7.0).view(-1, 7)
    files["weights.th"] = pickled(weights(files) | {SOURCE_TABLE: table})
    model = imported()
    assert model.network.target_size == len(model.vocabulary) == len(words)
    assert model.network.source_embedding.weight[model.vocabulary.ids["dog"]].equal(table[words.index("dog")])


def test_capitals_in_the_vocabulary_keep_the_case(files, imported):
    files["vocabulary/target_tokens.txt"] = files["vocabulary/target_tokens.txt"].replace(b"news", b"News")
    configure(files, "dataset_reader.source_token_indexers.tokens.lowercase_tokens", True)
    with pytest.raises(UserError, match="one case for all"):
        imported()
    configure(files, "dataset_reader.source_token_indexers.tokens.lowercase_tokens", False)
    assert not imported().vocabulary.lowercase


def test_the_search_settings_come_along(files, imported, tmp_path, capsys):
    search = {
        "min_steps": 2,
        "final_sequence_scorer": "length-normalized-sequence-log-prob",
        "constraints": [{"type": "repeated-ngram-blocking", "ngram_size": 3}],
    }
    configure(files, "model.beam_search", search)
    configure(files, "model.max_decoding_steps", 7)
    imported()
    saved = read_json(tmp_path / "model" / "decoding.json")
    expected = {"beam": 10, "min_length": 2, "max_length": 7, "length_penalty": 1, "block_ngrams": 3}
    assert {key: saved[key] for key in expected} == expected
    assert "length penalty" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [
        ("model.type", "simple_seq2seq", "model.type: got 'simple_seq2seq', expected 'copynet_seq2seq'"),
        ("model.encoder.type", "gru", "model.encoder.type: got 'gru', expected 'lstm'"),
        ("model.encoder", "pass_through", "model.encoder.*got 'pass_through', expected 'lstm'"),
        ("model.encoder.num_layers", 2, "num_layers: got 2, expected 1"),
        ("model.encoder.bidirectional", False, "bidirectional: got False, expected True"),
        ("model.encoder", {"type": "lstm"}, "bidirectional"),
        ("model.encoder.stateful", True, "stateful"),
        ("model.attention", "dot_product", "got 'dot_product', expected 'linear', 'additive' or 'bilinear'"),
        ("model.attention.activation", None, "activation 'linear', expected 'tanh'"),
        ("model.attention.combination", "x*y,y", "combination"),
        ("model.attention.normalize", False, "normalize"),
        ("model.source_embedder.token_embedders.tokens.type", "elmo_token_embedder", "got 'elmo_token_embedder'"),
        ("model.source_embedder.token_embedders.tokens.max_norm", 1, "max_norm"),
        ("model.source_embedder.token_embedders.more", {"type": "embedding"}, "one table of word vectors"),
        ("model.beam_search.sampler", {"type": "top-k"}, "got 'top-k'"),
        ("model.beam_search.per_node_beam_size", 2, "per_node_beam_size 2"),
        ("model.target_namespace", "other", "no vocabulary/other.txt"),
        ("dataset_reader.source_tokenizer.type", "pretrained_transformer", "got 'pretrained_transformer'"),
        ("dataset_reader.source_tokenizer.end_tokens", ["@end@"], "end_tokens: tokens added to each text"),
        ("iterator", {"type": "bucket"}, r"AllenNLP 0\.x"),
    ],
)
def test_another_model_is_refused_with_the_reason(files, imported, tmp_path, key, value, reason):
    configure(files, key, value)
    with pytest.raises(UserError, match=reason) as refusal:
        imported()
    assert "\n" not in str(refusal.value)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        ("config.json", lambda data: data[:50], "not valid JSON"),
        ("config.json", lambda data: b"{}", "missing key model"),
        ("weights.th", lambda data: data[:5000], "weights.th is damaged"),
        ("weights.th", lambda data: pickled([1, 2]), "not a table of tensors"),
        ("weights.th", lambda data: pickled({}), f"lacks {SOURCE_TABLE}"),
        ("vocabulary/source_tokens.txt", lambda data: data + b"extra\n", r"shape \[15, 7\].*\[16, any\]"),
        ("vocabulary/source_tokens.txt", lambda data: data.replace(b"dog", b"cat"), "lists a word twice"),
        ("vocabulary/source_tokens.txt", lambda data: data.decode().encode("latin-1"), "not UTF-8"),
        ("vocabulary/target_tokens.txt", lambda data: data.replace(b"@end@", b"end"), "lacks @end@"),
    ],
)
def test_a_damaged_member_is_named(files, imported, name, change, reason):
    files[name] = change(files[name])
    with pytest.raises(UserError, match=reason):
        imported()


@pytest.mark.parametrize(
    ("name", "reason"), [("_gate.weight", "no place for, such as _gate.weight"), ("_attention._bias", "finite")]
)
def test_weights_that_we_cannot_use_are_refused(files, imported, name, reason):
    files["weights.th"] = pickled(weights(files) | {name: torch.tensor([torch.nan])})
    with pytest.raises(UserError, match=reason):
        imported()


def test_code_in_the_weights_does_not_run(files, imported, tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    files["weights.th"] = pickled(Touches())
    with pytest.raises(UserError, match="could run code"):
        imported()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("end", [0, 5000, -4])
def test_an_archive_cut_short_is_refused(tmp_path, end):
    (tmp_path / "model.tar.gz").write_bytes(ARCHIVE.read_bytes()[:end])
    with pytest.raises(UserError, match="cut short"):
        import_allennlp(tmp_path / "model.tar.gz", tmp_path / "model")


def test_another_archive_is_refused(files, imported):
    del files["weights.th"]
    with pytest.raises(UserError, match="not an AllenNLP archive"):
        imported()


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="new or empty folder"):
        import_allennlp(ARCHIVE, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
