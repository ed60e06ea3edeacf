import json
from functools import partial

import pytest
import torch
import transformers
import yaml

from benchmarks import measures as benchmark
from copysum.errors import UserError
from copysum.evaluation.entailment import Entailment, Verdict
from copysum.evaluation.judges import PROMPT, NliJudge
from copysum.evaluation.measures import Text
from copysum.evaluation.premises import PASSAGE_WORDS, read
from copysum.storage.files import read_json, write_json, write_jsonl
from stages import context, score
from tests.mock_endpoint import completion, serving
from tests.test_score_commands import invoke, scores
from tests.tiny_llm import tiny_llm
from tests.tiny_models import tiny_bert

DOCUMENT = "the mayor shut the bridge .\nit rained .\nrepairs take a year .\nthe school is open ."
english = partial(Text, language="en")


def questions(summary, document):
    return [(question.premise, question.claim) for question in read(document).questions(summary)]


def tiny_nli(folder, labels, odds=None):
    """A classifier with random weights, or one that gives its labels these `odds` whatever it reads."""
    config = transformers.AutoConfig.from_pretrained(tiny_bert(folder, 128), id2label=dict(enumerate(labels)))
    torch.manual_seed(0)
    model = transformers.BertForSequenceClassification(config)
    if odds:
        model.classifier.weight.data.zero_()
        model.classifier.bias.data = torch.tensor(odds).log()
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_nli(tmp_path_factory.mktemp("nli"), ["contradiction", "neutral", "entailment"])


def test_a_summary_gets_the_mean_of_what_the_model_says_of_its_sentences(model):
    classify = transformers.pipeline("text-classification", model, top_k=None, device="cpu")

    def follows(premise, claim):
        found = classify({"text": premise, "text_pair": claim})
        return 100 * next(label["score"] for label in found if label["label"] == "entailment")

    first, second = follows("It rained.", "It rained hard."), follows("The school is open.", "The school is new.")
    assert abs(first - second) > 0.1
    summaries = ["it rained hard .\nthe school is new .", "", "the school is new ."]
    found = Entailment(model)([(english(summary), english(DOCUMENT)) for summary in summaries])
    assert [value["score"] for value in found] == pytest.approx([(first + second) / 2, 0, second], abs=1e-3)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["ENTAILMENT", "NEUTRAL", "CONTRADICTION"], 10),
        (["contradiction", "entailment", "neutral"], 30),
        (["not_entailment", "entailment"], 75),
        (["REFUTES", "NOT ENOUGH INFO", "SUPPORTS"], 60),
    ],
)
def test_the_label_is_found_in_the_config(tmp_path, labels, expected):
    judge = Entailment(tiny_nli(tmp_path, labels, [1.0, 3.0, 6.0][: len(labels)]))
    assert judge([(english("it rained"), english(DOCUMENT))])[0]["score"] == pytest.approx(expected)


def test_a_model_of_another_kind_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"is not an NLI model.*has negative, positive\. Choose"):
        Entailment(tiny_nli(tmp_path / "sentiment", ["negative", "positive"]))
    with pytest.raises(UserError, match="is not an NLI model"):
        Entailment(str(tiny_bert(tmp_path / "encoder")))


@pytest.mark.parametrize(
    ("claim", "premise"),
    [
        ("the mayor shut the bridge", "The mayor shut the bridge."),
        ("repairs to the bridge take years", "The mayor shut the bridge. Repairs take a year."),
        ("nothing matches", "The mayor shut the bridge. It rained. Repairs take a year. The school is open."),
    ],
)
def test_the_premise_holds_the_words_of_the_claim(claim, premise):
    assert questions(english(claim), english(DOCUMENT)) == [(premise, claim.capitalize())]


@pytest.mark.parametrize("between", [" .\n", " "], ids=["sentences", "no punctuation"])
def test_the_end_of_a_long_document_is_read(model, between):
    document = english(between.join([*(f"filler number {n}" for n in range(3_000)), "the mayor resigned"]))
    ((premise, _),) = questions(english("mayor resigned"), document)
    assert premise.lower().endswith("the mayor resigned")
    assert len(premise.split()) <= PASSAGE_WORDS
    assert 0 < Entailment(model)([(english("filler " * 200), document)])[0]["score"] < 100  # too many pieces


def test_a_quoted_sentence_needs_no_judge_but_a_changed_one_does(tmp_path):
    entailment = Entailment(tiny_nli(tmp_path, ["entailment", "other"], [1.0, 3.0]))
    verdicts = entailment.check("It rained. It rained? The mayor shut. The school is open.", DOCUMENT, "en")
    assert [verdict.score for verdict in verdicts] == pytest.approx([100, 25, 25, 100])
    assert verdicts[-1].passage == "the school is open ."


def test_score_and_compare(tmp_path):
    model = tiny_nli(tmp_path / "nli", ["entailment", "other"], [1.0, 3.0])
    a, b, each = (tmp_path / f"{name}.jsonl" for name in ("a", "b", "each"))
    write_jsonl(a, [{"id": n, "prediction": "It has rained.", "document": DOCUMENT} for n in range(3)])
    write_jsonl(b, [{"id": n, "prediction": "", "document": DOCUMENT} for n in range(3)])
    assert "entailment" not in scores(a)
    result = scores(a, "--entailment-model", model, "--per-article", each)
    assert (result["entailment"], result["intervals"]["entailment"]) == (25, [25, 25])
    assert f"|nli:{model}@" in result["signature"]
    assert json.loads(each.read_text().splitlines()[2])["entailment"] == 25
    compared = json.loads(invoke("compare", a, b, "--entailment-model", model, "--json").stdout)
    assert (compared["entailment"]["difference"], compared["entailment"]["p_value"]) == (25, 2 / 8)
    write_jsonl(a, [{"prediction": "It rained.", "reference": "It poured."}])
    with pytest.raises(UserError, match="entailment needs each summary's `document`"):
        scores(a, "--entailment-model", model)


@pytest.mark.parametrize("switched_on", [False, True])
def test_the_stage_goes_by_the_params_and_takes_the_best_reference(tmp_path, monkeypatch, request, switched_on):
    model = switched_on and tiny_nli(tmp_path / "nli", ["entailment", "other"], [1.0, 3.0])
    (tmp_path / "params.yaml").write_text(yaml.safe_dump({"evaluate": {"entailment": model}}))
    info = {"corpus": "toy", "language": "en", "split": "test", "articles": 1, "of": 1, "fingerprint": "f"}
    write_json(tmp_path / "info.json", info)
    article = {"id": "x", "document": DOCUMENT, "summary": "rain fell", "references": ["rain fell", "it rained"]}
    write_jsonl(tmp_path / "articles.jsonl", [article])
    write_jsonl(tmp_path / "predictions.jsonl", [{"id": "x", "prediction": "it rained"}])
    write_json(tmp_path / "system.json", {})
    monkeypatch.chdir(tmp_path)
    context._params.cache_clear()
    request.addfinalizer(context._params.cache_clear)
    score.stage(tmp_path, tmp_path, tmp_path / "metrics.json")
    metrics, signature = read_json(tmp_path / "metrics.json"), read_json(tmp_path / "scores.json")["signature"]
    assert (metrics["rouge2"], metrics["support"], metrics.get("entailment")) == (100, 100, 25 if model else None)
    assert ("|refs:best|" in signature, "|nli:" in signature) == (True, switched_on)


def test_a_conversation_gets_the_geometric_mean_and_a_quote_needs_no_judge(tmp_path):
    judge = Entailment(tiny_nli(tmp_path, ["entailment", "other"], [1.0, 3.0]))
    chat = english("Ann : Tea ?\nBob : No .\nAnn : Fine .")
    found = judge(
        [(english("bob : no .\nann likes tea ."), chat), (english("ann : fine ."), chat), (english(""), chat)]
    )
    assert [value["score"] for value in found] == pytest.approx([(100 * 25) ** 0.5, 100, 0])
    assert [value["doubtful"] for value in found] == [100, 0, 100]


def test_check_gives_sentences_and_passages_as_written(tmp_path):
    judge = Entailment(tiny_nli(tmp_path, ["entailment", "other"], [3.0, 1.0]))
    document = "The Mayor’s bridge closed. It rained.\nRepairs cost $4.5m (or more)."
    assert judge.check("Repairs cost $5m! The MAYOR left.", document, "en") == [
        Verdict("Repairs cost $5m!", pytest.approx(75), "Repairs cost $4.5m (or more).", False),
        Verdict("The MAYOR left.", pytest.approx(75), "The Mayor’s bridge closed.", False),
    ]
    assert judge.check("It rained.", " ", "en") == [Verdict("It rained.", 0, "", True)]
    assert judge.check("…", document, "en") == []


def test_a_chat_model_gives_its_chance_of_yes_against_no(tmp_path):
    folder = tiny_llm(tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    chat = [{"role": "user", "content": PROMPT.format("It rained.", "It rained hard.")}]
    inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt", return_dict=True)
    network = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    chances = network(**inputs).logits[0, -1].softmax(-1).tolist()
    yes, no = (sum(chances[tokenizer.encode(form)[0]] for form in (word, word.title())) for word in ("yes", "no"))
    for named in (folder, {"kind": "llm", "model": folder}):
        (value,) = Entailment(named)([(english("it rained hard ."), english(DOCUMENT))])
        assert value["score"] == pytest.approx(100 * yes / (yes + no), abs=0.01)


def test_an_endpoint_judges_by_its_answer(tmp_path, monkeypatch):
    monkeypatch.setenv("DVC_ROOT", str(tmp_path))
    with serving() as server:
        server.answer = lambda request: completion("No, it does not." if "new" in request.text else "**Yes**")
        judge = Entailment({"kind": "llm", "model": "mock", "endpoint": server.address})
        summary = english("the school is new .\nit rained .\nrepairs take a year .\nthe mayor shut it .")
        assert judge([(summary, english(DOCUMENT))]) == [{"score": 75, "doubtful": 100}]
        assert judge.name == "mock@endpoint,v2"
        server.answer = lambda request: completion("Nobody knows.")
        with pytest.raises(UserError, match="asked for yes or no, and answered 'Nobody knows"):
            judge([(english("it snowed ."), english(DOCUMENT))])


def test_the_benchmark_counts_doubtful_sentences_against_their_labels(tmp_path, capsys):
    model = tiny_nli(tmp_path / "nli", ["entailment", "other"], [1.0, 3.0])  # it doubts all but a quote
    judged = [("Ann: Tea?", [1]), ("Bob: No. Ann is sad.", [0, 1]), ("Bob is ill.", [0]), ("Ann is gone.", [0])]
    records = [
        {"prediction": text, "label": min(labels), "sentences": [{"yes": 1 + label, "votes": 3} for label in labels]}
        for text, labels in judged
    ]
    write_jsonl(tmp_path / "toy.jsonl", [{"document": "Ann: Tea?\nBob: No.\nAnn: Fine."} | one for one in records])
    benchmark.main([str(tmp_path / "toy.jsonl"), "--model", model, "--save", str(tmp_path / "saved")])
    cells = [cell.split()[0] for cell in capsys.readouterr().out.splitlines()[-1].split("|")[1:-1]]
    assert cells == ["toy", "5", "3", "0.667", "0.667", "0.000", "1.000"]
    assert "Tea" not in (tmp_path / "saved" / "toy.jsonl").read_text()


def test_deberta_gives_the_same_with_its_positions_projected_once(tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert(tmp_path))
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    positions = {"relative_attention": True, "share_att_key": True, "pos_att_type": ["p2c", "c2p"]}
    config = transformers.DebertaV2Config(
        vocab_size=len(tokenizer), pooler_hidden_size=16, position_buckets=4, initializer_range=0.3, **sizes | positions
    )
    config.id2label = {0: "entailment", 1: "other"}
    torch.manual_seed(0)
    plain = transformers.DebertaV2ForSequenceClassification(config).eval()
    plain.save_pretrained(tmp_path)
    pairs = [("the " * count, "a") for count in range(2, 7)]  # one has as many pieces as there are positions
    expected = [plain(**tokenizer(*pair, return_tensors="pt")).logits.softmax(-1)[0, 0].item() for pair in pairs]
    assert NliJudge(str(tmp_path), "main")(pairs) == pytest.approx(expected, abs=1e-6)
