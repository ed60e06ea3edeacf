"""The cost model. benchmarks/estimate.py holds its formulas to real steps."""

from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from copysum.estimate import stages, totals
from copysum.estimate.formulas import NEWS, Corpus, Cost, bertscore, cost_of, judge, training
from copysum.estimate.pace import Pace
from copysum.estimate.rates import REFERENCE, Rates, Work, measured
from copysum.estimate.shapes import DECODERS, SHAPES, decoder, transformer
from copysum.estimate.stages import PROCESS_BYTES, peak_memory, pieces
from copysum.estimate.telling import told
from copysum.estimate.totals import Estimate, estimate_plans
from copysum.evaluation.measures import DEFAULT_NLI
from copysum.project.params import parse_params
from copysum.project.study import plan_study
from copysum.project.workspace import git
from copysum.storage.files import write_json, write_jsonl
from copysum.training.settings import TrainSettings
from tests import tiny_seq2seq
from tests.tiny_llm import tiny_llm
from tests.workspaces import RUN

ROOT = Path(__file__).parents[1]
SHIPPED = yaml.safe_load((ROOT / "params.yaml").read_bytes())
# A pair takes 100 s in each epoch, and 300 s before the first. A reference's loss takes 10 s, and a summary 2,000 s.
COST = Cost(Work(python=2000), Work(python=10), Work(python=1000), 1e9, None, Work(python=300), Work(python=100))
CHATS = Corpus({"train": 14_000, "validation": 800, "test": 800}, [100], [20])


def params_with(systems=(), baselines=(), **matrix):
    matrix = {"dataset": ["mini"], "encoder": ["bilstm"], "embedding": [], "seed": [1]} | matrix
    return parse_params(SHIPPED | {"matrix": matrix, "systems": [*systems], "baselines": [*baselines], "extra": {}})


def test_each_sort_of_work_has_its_own_rate():
    assert Rates(10, 100, 0.5).seconds(2 * Work(30, 50) + Work(python=1)) == 6 + 1 + 2


@pytest.mark.parametrize(("patience", "epochs"), [(None, 8), (2, 6), (6, 7), (20, 8)])
def test_training_counts_its_epochs_and_the_checks_between_them(patience, epochs):
    cost = COST._replace(train=TrainSettings(epochs=8, patience=patience, rouge_sample=4))
    assert training(cost, 48, 12).python == 1000 + 60 * 300 + epochs * (48 * 100 + 12 * 10 + 4 * 1000)


def test_a_shape_has_the_weights_of_its_model(tmp_path):
    from safetensors import safe_open

    assert SHAPES["facebook/bart-base"].weights == pytest.approx(139e6, rel=0.02)  # as published
    with safe_open(tiny_seq2seq.bart(tmp_path / "bart") / "model.safetensors", "np") as file:
        tensors = [file.get_tensor(name) for name in file.keys() if "positions" not in name]  # noqa: SIM118
    matrices = sum(tensor.size for tensor in tensors if tensor.ndim == 2 and len(tensor) > 1)
    assert transformer(str(tmp_path / "bart")).weights == matrices


def test_a_chat_models_shape_has_its_weights(tmp_path):
    from safetensors import safe_open

    published = {"SmolLM2-360M-Instruct": 362e6, "SmolLM2-1.7B-Instruct": 1711e6, "SmolLM3-3B": 3075e6}
    for name, weights in published.items():
        assert DECODERS[f"HuggingFaceTB/{name}"].weights == pytest.approx(weights, rel=0.002)
    with safe_open(Path(folder := tiny_llm(tmp_path / "llm"), "model.safetensors"), "pt") as file:
        tensors = [file.get_tensor(name) for name in file.keys()]  # noqa: SIM118
    assert decoder(str(folder)).weights == sum(tensor.numel() for tensor in tensors if tensor.ndim == 2)


def with_chat_model(**keys):
    entry = {"kind": "llm", "model": "HuggingFaceTB/SmolLM2-1.7B-Instruct"} | keys
    matrix = SHIPPED["matrix"] | {"dataset": ["mini"], "embedding": [], "seed": [1]}
    chosen = {"matrix": matrix, "systems": ["chat"], "baselines": [], "extra": {}}
    return parse_params(SHIPPED | chosen | {"models": SHIPPED["models"] | {"chat": entry}})


def test_examples_are_read_once_and_only_low_rank_updates_are_saved():
    plain, shots, tuned = (
        cost_of(with_chat_model(**keys).runs()[0], CHATS) for keys in ({}, {"shots": 3}, {"fine_tune": "lora"})
    )
    assert shots.start.products > 3 * plain.start.products and shots.summary.products < 1.1 * plain.summary.products
    assert training(shots, 1000, 100).products == 0 and shots.weights == 0
    assert 2 * 1711e6 < plain.memory < shots.memory < 8e9
    # Rank 16, in 24 layers with four square matrices and three wide ones
    assert tuned.weights == 16 * 24 * (4 * (2048 + 2048) + 3 * (2048 + 8192))
    assert tuned.step.products == pytest.approx(2 * tuned.loss.products)


def test_an_endpoint_is_counted_in_requests_and_tokens(tmp_path):
    params = with_chat_model(model="not-on-the-hub", endpoint="http://127.0.0.1:8080/v1", prompt="{document}")
    [requests] = [piece.requests for piece in pieces(params, CHATS) if piece.requests]
    # 800 chats of 100 words and summaries of 20, at 1.25 tokens a word, and 33.25 tokens of template and prompt
    assert requests == ("http://127.0.0.1:8080/v1", 800, 800 * (125 + 33.25), 800 * 25)
    assert peak_memory(params, CHATS) == PROCESS_BYTES
    text = "\n".join(told(Estimate(1, {}, {"": 1}, requests=2 * [requests]), tmp_path))
    assert "1,600 to http://127.0.0.1:8080/v1, with about 250,000 tokens sent and 40,000 written" in text


def test_bertscore_reads_two_summaries_and_no_document():
    # 18 layers of 12.6 million weights, two operations for each, and twice 24 pieces
    assert bertscore("FacebookAI/roberta-large", CHATS).summary.products == pytest.approx(18 * 12.6e6 * 96, rel=0.01)


def test_each_kind_has_a_cost_and_the_larger_models_cost_more(monkeypatch):
    for name in ("openai-community/gpt2", "openai-community/openai-gpt"):
        monkeypatch.setitem(SHAPES, name, SHAPES["facebook/bart-base"])
    models = ["extractor", "extractor_minilm_frozen", "extractor_minilm", "bart_base_lora", "bart_base"]
    params = params_with(models, ["lead1", "oracle", "gpt2"], embedding=["plain", "glove", "elmo_tuned", "gpt"])
    costs = {run.entry or run.variant: cost_of(run, NEWS) for run in params.runs()}
    assert all(REFERENCE.seconds(cost.summary) > 0 for cost in costs.values())
    times = [REFERENCE.seconds(training(costs[name], 1000, 100)) for name in models]
    assert times == sorted(times) and costs["lead1"].train is None
    assert 3e9 < peak_memory(params_with(["bart_base"])) < 5e9  # a run was seen to take 4.0 GB


def test_a_selector_is_counted_only_where_documents_are_longer_than_the_window():
    selecting = params_with(["bart_base"]).runs()[0]
    clip = selecting.settings.clip.model_copy(update={"select": False})
    cutting = replace(selecting, settings=selecting.settings.model_copy(update={"clip": clip}))
    short = Corpus(NEWS.sizes, [100], [20])
    assert cost_of(selecting, short).summary == cost_of(cutting, short).summary
    assert cost_of(selecting, NEWS).prepare.products > cost_of(cutting, NEWS).prepare.products


def test_seeds_and_encoders_share_their_frozen_vectors():
    params = params_with(encoder=["bilstm", "attention"], embedding=["minilm"], seed=[1, 2])
    shared = {piece.key: piece for piece in pieces(params, NEWS) if not piece.run and piece.work.products}
    # 3,500 pairs of the dataset and 13,400 articles to score, each with 64 words of 384 numbers in two bytes
    assert sorted(piece.disk for piece in shared.values()) == [3500 * 64 * 768, 13_400 * 64 * 768]


def test_jobs_share_the_runs_and_add_up_their_memory(tmp_path):
    times, tensors = {"": 60, "a": 600, "b": 300, "c": 240}, {"a": 10**15, "b": 10**9, "c": 1}
    found = Estimate(2, {"bert": 440_000_000, "glove": None}, times, tensors, 2e9)
    assert (found.seconds, found.memory) == (660, 10**15 + 10**9 + 2 * PROCESS_BYTES)
    text = "\n".join(told(found, tmp_path))
    assert "about 11 min, with 2 runs at a time" in text and "which is MORE than" in text and "about 2.4 GB" in text
    assert "bert (440 MB), glove (size unknown)" in text


def test_a_published_corpus_is_not_downloaded_for_an_estimate(tmp_path, monkeypatch):
    monkeypatch.setattr(totals, "is_offline", lambda: True)
    plans = plan_study(ROOT, "mini-tuned")
    assert totals.corpus_of(tmp_path, plans[0].params).sizes["test"] == 11_500
    assert len(totals.missing_downloads(tmp_path, plans)) == 5
    assert list(tmp_path.iterdir()) == []


def test_the_time_left_follows_the_pace_of_the_stages_that_ran(tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "cost_of", lambda *_: COST)
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(SHIPPED))
    pace = Pace(tmp_path)
    assert pace.left(["baseline@lead1"]) is None
    write_json(tmp_path / "data/tokenized/info.json", {"train": 1, "validation": 10, "test": 10})
    write_jsonl(tmp_path / "data/tokenized/train.jsonl", [{"document": "a b", "summary": "a"}])
    assert pace.left(["baseline@lead1"]) == pytest.approx(1000 + 10 * 2010, abs=5)
    pace.ran("baseline@first20", 2 * 21_100)
    assert pace.left(["baseline@lead1"]) == pytest.approx(2 * 21_100, rel=0.01)


@pytest.mark.slow
def test_this_machine_can_be_measured():
    rates = measured("auto", threads=0)
    assert rates.products > rates.traffic > rates.python > 0


@pytest.mark.slow
def test_what_dvc_has_cached_is_not_counted_and_nothing_runs(workspace, monkeypatch):
    monkeypatch.setattr(totals, "measured", lambda *_, **__: REFERENCE)
    monkeypatch.setattr(stages, "cost_of", lambda run, _: COST._replace(train=getattr(run.settings, "train", None)))
    beams = "{a: {}, b: {recipes: {demo: {decode: {beam: 2}}}}}"
    (workspace / "studies/trial.yaml").write_text(f"set: {{matrix: {{seed: [1, 2]}}}}\nexperiments: {beams}")
    found = estimate_plans(workspace, plan_study(workspace, "trial"), jobs=1)
    assert found.cached == [f"a: {RUN}", "a: lead1", "b: lead1"]
    # The second seed is trained once for both beams, and three of the four searches are new.
    second_seed = 1000 + 60 * 300 + 2 * (48 * 100 + 12 * 10 + 4 * 1000)
    assert found.seconds == pytest.approx(second_seed + 3 * (1000 + 12 * 2010), abs=100)
    assert (found.memory, found.downloads) == (PROCESS_BYTES + 1e9, {})
    assert git(workspace, "status", "--porcelain") == "?? studies/trial.yaml"


def test_conversations_are_counted_with_their_larger_judge():
    texts = ["ann : hi .\nben : hello .\nann : bye .", "the bridge closed on monday ."]
    chats, news = (Corpus.of(NEWS.sizes, [{"document": text, "summary": "it is so ."}]) for text in texts)
    # 24 layers that are 1,024 wide, against 12 that are 768 wide.
    larger, smaller = (judge(DEFAULT_NLI, corpus).summary.products for corpus in (chats, news))
    assert larger / smaller == pytest.approx(2 * (1024 / 768) ** 2, abs=0.1)


def test_the_judge_is_counted_for_few_of_an_extracts_sentences():
    params = params_with(systems=["extractor", "bart_base"])
    params = params.model_copy(update={"evaluate": params.evaluate.model_copy(update={"entailment": True})})
    scoring = {piece.run: piece.work.products for piece in pieces(params, NEWS) if piece.stage.startswith("score")}
    assert scoring["mini-extractor-1"] == pytest.approx(scoring["mini-bart_base-1"] / 10)
    assert scoring["mini-bart_base-1"] > 0
