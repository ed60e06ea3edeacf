from itertools import product

import pytest
import torch

from copysum.compute.hardware import CPU
from copysum.systems.copynet.beams import Race
from copysum.systems.copynet.network import Sources
from copysum.systems.copynet.search import beam_search
from copysum.systems.copynet.settings import DecodeSettings
from copysum.systems.copynet.system import predict
from copysum.text.vocabulary import END, PAD, UNK
from tests.toys import ENCODERS, batch_of, sharpen, toy_model


def search(model, *documents, **settings):
    batch = batch_of(*(f"{document} ->" for document in documents))
    found = beam_search(model.network, model.sources(batch), DecodeSettings(**settings))
    return [
        [(" ".join(model.words(ids, words)), total) for ids, total in beams]
        for words, beams in zip(batch.documents, found, strict=True)
    ]


def prefer(model, word, by):
    model.network.generation.bias.data[word] += by
    return model


@pytest.mark.parametrize("length_penalty", [0, 1])
@pytest.mark.parametrize("min_length", [0, 2])
def test_a_wide_beam_equals_exhaustive_search(length_penalty, min_length):
    model = sharpen(toy_model(words="a b"), 3)
    sources = model.sources(batch_of("a Zork a Quux ->"))
    ids = [5, 6, 7 + 1, 7 + 3]  # a, b, zork, quux
    ended = [[*words, END] for length in range(min_length, 3) for words in product(ids, repeat=length)]
    candidates = ended + [list(words) for words in product(ids, repeat=3)]
    targets = torch.tensor([words + [PAD] * (3 - len(words)) for words in candidates])
    totals = model.network(Sources(*(part.expand(len(targets), -1) for part in sources[:2])), targets)[0].sum(1)
    order = (totals / (targets != PAD).sum(1) ** length_penalty).argsort(descending=True).tolist()

    settings = DecodeSettings(
        beam=100, max_length=3, min_length=min_length, length_penalty=length_penalty, ban_unknown=True
    )
    (found,) = beam_search(model.network, sources, settings)
    assert [beam.output_ids for beam in found] == [[word for word in candidates[i] if word != END] for i in order]
    assert [beam.log_probability for beam in found] == pytest.approx(totals[order].tolist(), abs=1e-4)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_an_article_decodes_alike_alone_and_beside_others(encoder):
    model = prefer(sharpen(toy_model(encoder, seed=2), 3), END, 1)
    documents = ["a Zork", "b c Quux d a b c Blip Blip a", "d d Zork c", "c", "Quux a b"]
    together = search(model, *documents, max_length=30)
    for document, beams in zip(documents, together, strict=True):
        (alone,) = search(model, document, max_length=30)
        assert len(beams) == 4
        assert [text for text, _ in beams] == [text for text, _ in alone]


@pytest.mark.parametrize(
    ("n", "blocked"), [(1, [[5, 6, 11]] * 2), (2, [[11], [6]]), (3, [[11], []]), (5, [[], []]), (6, [[], []])]
)
def test_blocking_masks_just_the_words_that_would_repeat_an_ngram(n, blocked):
    probabilities = torch.ones(2, 12)
    race = Race(1, 12, DecodeSettings(beam=2, block_ngrams=n), torch.device("cpu"))
    race.forbid(probabilities, torch.tensor([[5, 6, 11, 5, 6], [5, 6, 11, 6, 5]]))
    assert [(row != 1).nonzero().flatten().tolist() for row in probabilities] == blocked
    assert set(probabilities.flatten().tolist()) <= {0, 1}


@pytest.mark.parametrize("beam", [1, 3])
def test_blocking_covers_copied_words_and_does_not_cut_the_summary_short(beam):
    model = prefer(toy_model(), slice(None), -5)  # so it copies
    prefer(model, END, -30)

    def trigrams(block):
        words = search(model, "x y z", beam=beam, max_length=14, block_ngrams=block)[0][0][0].split()
        return list(zip(words, words[1:], words[2:], strict=False))

    assert len(set(trigrams(0))) < 12
    assert len(set(trigrams(3))) == 12


def test_minimum_length():
    model = prefer(toy_model(), END, 20)
    assert search(model, "a b")[0][0][0] == ""
    assert len(search(model, "a b", min_length=7)[0][0][0].split()) == 7


def test_ban_on_unk():
    model = prefer(toy_model(), UNK, 20)
    assert search(model, "a b", max_length=2)[0][0][0] == "<unk> <unk>"
    assert not any("<" in text for text, _ in search(model, "a b", max_length=2, ban_unknown=True)[0])


def test_predictions_keep_their_order_and_an_empty_article_gets_a_blank():
    model = prefer(toy_model(), slice(None), -20)
    records = [{"document": text, "summary": ""} for text in ["x", "", "y y y", "Z z"]]
    found = predict(model, model.examples(records, CPU), range(4), DecodeSettings(max_length=1, batch_size=2), CPU)
    assert [record["prediction"] for record in found] == ["x", "", "y", "z"]


def test_a_huge_length_penalty_still_gives_a_summary():
    model = prefer(toy_model(), END, -30)
    assert search(model, "x y z", beam=1, max_length=8, length_penalty=1000)[0][0][0]
