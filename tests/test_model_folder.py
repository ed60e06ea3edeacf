"""Train, save, load and predict, with every kind of embedding."""

import json
from contextlib import contextmanager

import pytest
import torch

from copysum import Summarizer
from copysum.compute.hardware import CPU
from copysum.embeddings.contextual import load_contextual
from copysum.errors import UserError, exit_on_user_error
from copysum.settings import parse
from copysum.storage.files import read_json, remove, write_json, write_jsonl
from copysum.systems.copynet.settings import DecodeSettings, ModelSettings, SavedDecoding, SelfAttentionSettings
from copysum.systems.copynet.system import CopyNetSystem, load_model, predict, save_model
from copysum.systems.extractor.settings import Extractor
from copysum.systems.extractor.system import ExtractorSystem
from copysum.systems.system import Task
from copysum.text.vocabulary import END, Vocabulary
from stages import context, embed, settle_recipe, train, vectors
from stages import predict as predict_stage
from stages.settled import settled_run
from tests import tiny_models
from tests.test_params import SHIPPED
from tests.test_training import same_weights
from tests.toys import ENCODERS, SHAPE, batch_of, toy_model, toy_records
from tests.workspaces import edit


@pytest.fixture(scope="module")
def tiny_params(tmp_path_factory):
    """The shipped params, with tiny stand-ins for all that is pretrained."""
    folder = tmp_path_factory.mktemp("tiny")
    (folder / "params.yaml").write_bytes(SHIPPED.read_bytes())
    bert, gpt = tiny_models.tiny_bert(folder / "bert"), tiny_models.tiny_gpt(folder / "gpt")
    models = {"gpt": gpt, "bert": bert, "glove_mbert": bert, "minilm_tuned": bert}
    edit(
        folder,
        *(f"embeddings.{name}.contextual.model='{path}'" for name, path in models.items()),
        *(f"embeddings.{name}.vectors.width=5" for name in ("glove", "glove_mbert")),
        f"local.vectors='{tiny_models.tiny_vectors(folder / 'vectors.txt', ['a', 'b', 'c'], 5)}'",
        f"local.elmo='{tiny_models.tiny_elmo(folder / 'elmo')}'",
        "embeddings.minilm_tuned.contextual.tune.unfreeze_per_epoch=1",
        f"recipes.demo.model={json.dumps(SHAPE)}".replace('"', ""),
        "recipes.demo.train.epochs=1",
        "recipes.demo.train.batch_size=4",
        "recipe=demo",
        "precision=fp32",
    )
    return folder / "params.yaml"


@pytest.fixture
def run_stages(tiny_params, tmp_path, monkeypatch):
    """Runs vectors, embed and train in this process. Returns the saved model, on the CPU, and its folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DVC_ROOT", raising=False)
    subset, vocabulary = tmp_path / "subset", tmp_path / "vocabulary.json"
    write_jsonl(subset / "train.jsonl", toy_records(8))
    write_jsonl(subset / "validation.jsonl", toy_records(3, seed=1))
    write_json(subset / "info.json", {"corpus": "toy", "language": "en", "dataset": "mini"})
    Vocabulary(list("abcd"), lowercase=True).save(vocabulary)
    saved = []
    monkeypatch.setattr(
        "copysum.systems.copynet.system.save_model",
        lambda model, *rest: (saved.append(model), save_model(model, *rest)),
    )

    def run(encoder, embedding, *overrides):
        (tmp_path / "params.yaml").write_bytes(tiny_params.read_bytes())
        edit(tmp_path, f"matrix.encoder=[{encoder}]", f"matrix.embedding=[{embedding}]", *overrides)
        context._params.cache_clear()
        remove(tmp_path / "data/resume")
        table, manifest, out = tmp_path / "vectors.safetensors", tmp_path / "manifest.json", tmp_path / "model"
        vectors.main(embedding, vocabulary, table)
        embed.main(embedding, subset, manifest)
        settle_recipe.main(stamp := tmp_path / "recipe.json")
        inputs = stamp, vocabulary, table, manifest
        train.main(f"mini-{encoder}-{embedding}-1", subset, out, tmp_path / "run", *inputs)
        return saved[-1].cpu(), out

    yield run
    context._params.cache_clear()


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize(
    "embedding", ["plain", "glove", "elmo", "elmo_tuned", "gpt", "bert", "glove_mbert", "minilm_tuned"]
)
def test_a_loaded_model_predicts_what_the_trained_one_does(run_stages, encoder, embedding):
    trained, folder = run_stages(encoder, embedding)
    records, settings = toy_records(3, seed=2), DecodeSettings(min_length=2, max_length=4)
    before, after = (
        predict(m, m.examples(records, CPU), range(3), settings, CPU) for m in (trained, load_model(folder))
    )
    assert before == after
    assert all(record["prediction"] for record in after)
    written = sorted(path.name for path in folder.iterdir() if path.stat().st_size > len(train.NO_TENSORS))
    assert written == ["config.json", "vocabulary.json", "weights.safetensors"]


def test_allennlps_settings_reach_the_folder_and_share_the_store(run_stages):
    run_stages("bilstm", "elmo")
    options = "++recipes.demo.model={source_marks:true,self_attention:{form:allennlp,attention_dropout:0.1}}"
    trained, folder = run_stages("attention", "elmo_allennlp", options)
    loaded, records, settings = load_model(folder), toy_records(3, seed=2), DecodeSettings(min_length=2, max_length=4)
    assert (loaded.network.mix.dropout.p, loaded.network.encoder.inner.layers[0].attention_dropout.p) == (0.5, 0.1)
    before, after = (predict(m, m.examples(records, CPU), range(3), settings, CPU) for m in (trained, loaded))
    assert before == after
    assert len(list(folder.parent.glob("data/features/*.f16"))) == 2  # one for each split


def test_the_tasks_seed_alone_decides_the_first_weights(run_stages, tmp_path):
    run_stages("bilstm", "plain")
    inputs = [tmp_path / name for name in ("recipe.json", "vocabulary.json", "vectors.safetensors", "manifest.json")]
    kinds = {
        CopyNetSystem: settled_run("mini-bilstm-plain-1", inputs).settings,
        ExtractorSystem: Extractor(kind="extractor", width=8, train={"epochs": 1}),
    }
    for kind, settings in kinds.items():
        tasks = (Task("en", "fp32", toy_records(4), toy_records(2), seed) for seed in (1, 1, 2))
        one, again, other = (kind.train(settings, task).model.cpu() for task in tasks)
        assert same_weights(one, again) and not same_weights(one, other)


def test_each_prediction_carries_the_loss_of_its_reference_alone():
    system, records = CopyNetSystem(toy_model(), SavedDecoding(max_length=2)), toy_records(3)
    found = system.summarize([*records, records[0] | {"summary": ""}], range(4))
    for record, prediction in zip(records, found, strict=False):
        loss = system.model(batch_of(f"{record['document']} -> {record['summary']}")).words.item()
        assert (prediction["loss_sum"], prediction["loss_count"]) == (pytest.approx(loss, abs=1e-3), 3)
    assert "loss_sum" not in found[3]


def changed_blocks(model, elmo_weights=None):
    blocks = zip(
        model.contextual.blocks(), load_contextual(model.config.contextual, elmo_weights).blocks(), strict=True
    )
    return [not all(map(torch.equal, ours, pretrained)) for ours, pretrained in blocks]


@pytest.mark.parametrize(("embedding", "changes"), [("elmo", False), ("elmo_tuned", True)])
def test_elmo_changes_only_when_fine_tuned_and_its_mix_always_learns(run_stages, tiny_params, embedding, changes):
    model = load_model(run_stages("bilstm", embedding)[1])
    assert set(changed_blocks(model, tiny_params.parent / "elmo/weights.hdf5")) == {changes}
    untrained = type(model.network.mix)(3)
    assert not any(map(torch.equal, model.network.mix.parameters(), untrained.parameters()))


@pytest.mark.parametrize(("epochs", "expected"), [(1, [True, False, False]), (2, [True, True, False])])
def test_layers_thaw_from_the_top(run_stages, epochs, expected):
    _, folder = run_stages("projection", "minilm_tuned", f"recipes.demo.train.epochs={epochs}")
    assert changed_blocks(load_model(folder)) == expected


def test_the_pretrained_model_learns_at_its_own_rate(run_stages):
    model, _ = run_stages("projection", "minilm_tuned", "recipes.demo.train.batch_size=8")
    pairs = zip(model.contextual.parameters(), load_contextual(model.config.contextual).parameters(), strict=True)
    # Adam's first step moves a weight by the learning rate.
    assert max((new - old).abs().max().item() for new, old in pairs) == pytest.approx(0.0001, rel=0.01)


def test_vectors_over_the_disk_budget_train_the_same_model(run_stages):
    stored, computed = (run_stages("bilstm", "bert", f"features_gb={size}")[0].state_dict() for size in (1, 0))
    torch.testing.assert_close(stored, computed, atol=1e-4, rtol=0)


@pytest.fixture
def folder(tmp_path):
    """A model that copies, and stops only when it must."""
    model = toy_model(config={"clip": {"source": 5, "target": 2}})
    model.network.generation.bias.data[:] = -20
    model.network.generation.bias.data[END] = -30
    save_model(model, tmp_path / "model", {})
    return tmp_path / "model"


def test_summaries_are_readable_and_clipping_is_said(folder, caplog):
    summarizer = Summarizer.load(str(folder))
    assert summarizer.summarize(["McDonald McDonald", " "]) == ["McDonald McDonald", ""]
    assert not caplog.messages
    assert summarizer.summarize("NASA NASA NASA NASA NASA beyond") == "NASA NASA"
    assert caplog.messages == ["Clipped the text's 6 words to the first 5 words, as in training."]


def test_decode_settings_can_be_replaced(folder):
    assert Summarizer.load(folder, max_length=1).summarize("NASA") == "NASA"
    with pytest.raises(UserError, match="unknown key bean"):
        Summarizer.load(folder, bean=1)


def test_a_folder_without_its_decode_settings_warns(folder, capsys):
    assert Summarizer.load(folder).summarize("NASA") == "NASA NASA"
    assert "has no decoding.json" in capsys.readouterr().err
    write_json(folder / "decoding.json", {"max_length": 1})
    assert Summarizer.load(folder).summarize("NASA") == "NASA"
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("kind", "key", "limit"),
    [
        (DecodeSettings, "beam", 1000),
        (DecodeSettings, "max_length", 100_000),
        *((ModelSettings, key, 8192) for key in ("width", "word_width", "target_width")),
        *((SelfAttentionSettings, key, 8192) for key in ("width", "attention_width", "feedforward_width")),
        (SelfAttentionSettings, "layers", 64),
    ],
)
def test_a_size_past_its_limit_is_refused(kind, key, limit):
    assert getattr(parse(kind, {key: limit}, "params"), key) == limit
    with pytest.raises(UserError, match=f"{key}: got {limit + 8}, expected less than or equal to {limit}$"):
        parse(kind, {key: limit + 8}, "params")


FILES = ["config.json", "vocabulary.json", "weights.safetensors", "decoding.json"]
DAMAGES = {
    "empty": lambda content: b"",
    "half": lambda content: content[: len(content) // 2],
    "all but the end": lambda content: content[:-4],
    "zeros": lambda content: bytes(len(content)),
    "not text": lambda content: b"\xff\xfe\x80" + content,
    "a list": lambda content: b"[1]",
    "a Git LFS pointer": lambda content: b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n",
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_named_in_one_line(folder, name, damage):
    write_json(folder / "decoding.json", {"beam": 2})
    (folder / name).write_bytes(DAMAGES[damage]((folder / name).read_bytes()))
    with pytest.raises(UserError, match=f"^[^\n]*{name}[^\n]*$"):
        Summarizer.load(folder)


@pytest.mark.parametrize("name", FILES[:3])
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(UserError, match=f"is not a model folder: it has no {name}"):
        Summarizer.load(folder)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("weights.safetensors", lambda path: torch.save({}, path), "damaged or cut short"),
        ("weights.safetensors", lambda path: path.write_bytes(path.read_bytes()[:-8] + b"\xff" * 8), "not finite"),
        ("config.json", lambda path: path.write_text("{}"), "no format version"),
        ("config.json", lambda path: write_json(path, read_json(path) | {"format": 99}), "has format 99"),
        ("config.json", lambda path: write_json(path, read_json(path) | {"encoder": "attention"}), "does not fit"),
        ("vocabulary.json", lambda path: Vocabulary(["a"], True).save(path), "does not fit"),
        ("decoding.json", lambda path: write_json(path, {"beam": 10000}), "decoding.json: beam: got 10000"),
    ],
)
def test_a_file_with_wrong_contents_is_refused(folder, name, damage, message):
    damage(folder / name)
    with pytest.raises(UserError, match=message):
        Summarizer.load(folder)


@contextmanager
def disk_full_after(size):
    """As `ulimit -f` does it. Python ignores the signal, so a write fails as on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with exit_on_user_error():
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("stage", ["train", "predict"])
def test_a_full_disk_gives_one_line_and_spoils_nothing(run_stages, tmp_path, capsys, stage):
    _, folder = run_stages("bilstm", "plain", "matrix.seed=[1,2]")
    subset, run = tmp_path / "subset", tmp_path / "run"
    write_jsonl(subset / "articles.jsonl", toy_records(8))
    inputs = [tmp_path / name for name in ("recipe.json", "vocabulary.json", "vectors.safetensors", "manifest.json")]
    stages = {
        "train": lambda: train.main("mini-bilstm-plain-2", subset, folder, run, *inputs),
        "predict": lambda: predict_stage.main("mini-bilstm-plain-1", subset, run, folder),
    }
    stages["predict"]()
    before = contents(folder), contents(run)
    with pytest.raises(SystemExit, match=r"^error: [^\n]*File too large[^\n]*$"), disk_full_after(2000):
        stages[stage]()
    assert (contents(folder), contents(run)) == before
    assert not list(tmp_path.rglob("*.partial"))
