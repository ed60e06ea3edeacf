import math

import pytest
import torch

from copysum.errors import UserError
from copysum.systems.baselines.continuation import ContinuationSystem
from copysum.systems.baselines.extracts import first_sentences, first_words, rank_sentences, textrank
from copysum.systems.baselines.methods import Continuation
from copysum.systems.seq2seq.settings import Seq2Seq
from copysum.systems.seq2seq.system import Seq2SeqSystem
from copysum.systems.system import Task
from tests.tiny_models import tiny_bart, tiny_gpt2

DOCUMENT = "a b .\nc d e .\nf ."
ARTICLE = "She did n't come , he said .\nThen it rained ."


def test_lead():
    assert first_sentences(DOCUMENT, 2) == "a b .\nc d e ."
    assert first_sentences(DOCUMENT, 9) == DOCUMENT
    assert first_words(DOCUMENT, 5) == "a b .\nc d"
    assert first_words(DOCUMENT, 3) == "a b ."
    assert first_words(DOCUMENT, 99) == DOCUMENT


@pytest.mark.parametrize("method", [first_sentences, first_words, textrank])
def test_an_empty_document_gives_an_empty_prediction(method):
    assert method("", 3) == ""


def test_textrank_scores_of_a_star():
    # hub = 0.15 + 0.85 * (one + other), each of which is 0.15 + 0.85 * its share of the hub's links.
    hub = (0.15 + 0.85 * 0.3) / (1 - 0.85**2)
    one, other = 1 / (math.log(3) + math.log(2)), 2 / (math.log(3) + math.log(4))
    sentences = [["A", "x", "."], ["a", "b", "c", "."], ["b", "c", "y", "z", "."], ["alone"], ["!"]]
    leaves = [0.15 + 0.85 * hub * link / (one + other) for link in (one, other)]
    assert rank_sentences(sentences) == pytest.approx([leaves[0], hub, leaves[1], 0.15, 0.15])


@pytest.mark.parametrize(
    ("budget", "summary"),
    [(2, "cats chase"), (4, "cats chase mice ."), (6, "cats sleep\ncats chase mice .")],
)
def test_textrank_spends_its_budget_on_the_best_and_keeps_their_order(budget, summary):
    document = "ad here .\ncats sleep .\nad here .\ncats chase mice .\nmice hide ."
    assert textrank(document, budget) == summary


@pytest.fixture(scope="module")
def continuer(tmp_path_factory):
    folder = str(tiny_gpt2(tmp_path_factory.mktemp("gpt2"), positions=64))

    def build(**settings):
        method = Continuation(kind="continuation", model=folder, **{"tokens": 12} | settings)
        return ContinuationSystem(method, Task("en", "fp32"))

    return build


def test_the_prompt_is_plain_text_clipped_to_leave_room_for_hint_and_answer(continuer):
    bare, hinted = continuer(), continuer(hint="TL;DR:")
    assert bare.tokenizer.decode(bare.prompt(ARTICLE)) == "She didn't come, he said. Then it rained."
    prompt = hinted.prompt(ARTICLE + "\n" + ARTICLE)
    assert hinted.tokenizer.decode(prompt) == "She didn't come, he said. Then it rained.\nTL;DR:"
    assert len(hinted.prompt("one endless sentence " * 9)) == 64 - 12
    with pytest.raises(UserError, match="holds 64 pieces"):
        continuer(tokens=64)


def test_a_continuation_depends_on_its_article_and_seed_alone(continuer):
    summarize = continuer().write
    first, _, again = summarize(ARTICLE), summarize(DOCUMENT), summarize(ARTICLE)
    assert first == again != continuer(seed=2).write(ARTICLE)
    assert summarize("") == ""


def test_each_sampled_piece_is_among_the_two_best(continuer, monkeypatch):
    summarize, written = continuer(tokens=20), []
    monkeypatch.setattr(summarize.tokenizer, "decode", lambda ids, **_: written.extend(ids) or "")
    summarize.write(ARTICLE)
    logits = summarize.model.cpu()(torch.tensor([summarize.prompt(ARTICLE) + written])).logits[0, -21:-1]
    ranks = (logits > logits[range(20), written][:, None]).sum(1)
    assert set(ranks.tolist()) == {0, 1}


def test_a_continuation_is_tokenized_and_cut_to_its_first_sentences(continuer, monkeypatch):
    summarize = continuer(sentences=2)
    monkeypatch.setattr(summarize.tokenizer, "decode", lambda ids, **_: " It's late, Tom. We left. They stayed.")
    assert summarize.write(ARTICLE) == "It 's late , Tom .\nWe left ."


def test_seq2seq_equals_the_stock_search_on_the_clipped_article(tmp_path):
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    folder = tiny_bart(tmp_path, positions=24)
    method = Seq2Seq(kind="seq2seq", model=str(folder), prefix="sum: ", beam=2, min_tokens=5, max_tokens=9)
    system = Seq2SeqSystem(method, Task("en", "fp32"))

    def summarize(document):
        return system.summarize([{"document": document, "summary": ""}], [0])[0]["prediction"]

    tokenizer = AutoTokenizer.from_pretrained(folder)
    source = tokenizer("sum: She didn't come, ", return_tensors="pt")
    assert source["input_ids"].shape == (1, 24)
    model = AutoModelForSeq2SeqLM.from_pretrained(folder)
    ids = model.generate(**source, num_beams=2, min_new_tokens=5, max_new_tokens=9)[0]
    expected = "".join(tokenizer.decode(ids, skip_special_tokens=True).split())
    assert expected and "".join(summarize(ARTICLE).split()) == expected
    assert summarize("") == ""
