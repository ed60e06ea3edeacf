import math

import pytest
import torch

from copysum.systems.copynet.decoder import Decoder
from copysum.systems.copynet.encoders import BiLSTM, sinusoids
from copysum.systems.copynet.settings import DecodeSettings
from copysum.text.vocabulary import END, START, UNK
from tests.toys import ATTENTIONS, ENCODERS, batch_of, sharpen, toy_model

RAGGED = batch_of("a Zork b Zork a Quux -> zork a Quux c Blip a", "b a -> a", "Blip c c d -> c c Blip Zork d")


def stepwise_distributions(model, batch):
    """The search's distribution before each target word, (B, T, ids)."""
    memory, final = model.network.encode(model.sources(batch))
    decoder, targets = Decoder(model.network, memory, DecodeSettings(beam=1)), model.targets(batch)
    state, previous, distributions = decoder.start(final), torch.full((len(targets), 1), START), []
    for step in range(targets.shape[1]):
        probabilities, state = decoder.step(previous, state)
        distributions.append(probabilities)
        previous = targets[:, step, None]
    return torch.stack(distributions, 1)


@pytest.mark.parametrize("options", [False, True])
@pytest.mark.parametrize("attention", ATTENTIONS)
@pytest.mark.parametrize("encoder", ENCODERS)
def test_training_and_search_give_one_distribution_that_sums_to_one(encoder, attention, options):
    model = sharpen(toy_model(encoder, attention=attention, phrase_bonus=options, tagger=options), 2)
    distributions = stepwise_distributions(model, RAGGED)
    torch.testing.assert_close(distributions.sum(-1), torch.ones(distributions.shape[:2]))

    targets = model.targets(RAGGED)
    stepwise_loss = -(distributions.gather(2, targets[..., None])[..., 0][targets > 0]).log().sum()
    torch.testing.assert_close(model(RAGGED).words, stepwise_loss)


def test_a_words_probability_is_its_generation_share_plus_its_positions():
    model = toy_model()
    for weight in model.parameters():
        weight.detach().zero_()
    # All scores are 0, so each of 9 vocabulary entries and 4 positions has 1/13.
    batch = batch_of("a a Zork Zork -> a Zork b Blip")
    found = model.network(model.sources(batch), model.targets(batch))[0].exp()
    torch.testing.assert_close(found, torch.tensor([[3, 2, 1, 1, 1]]) / 13)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_pairs_loss_does_not_depend_on_its_neighbour(encoder):
    model = sharpen(toy_model(encoder, phrase_bonus=True, tagger=True, coverage_loss=1))
    short, long = "a Zork -> Zork", "b c Quux d a b c -> Quux d a b"
    together, *apart = (torch.stack(model(batch_of(*pairs))) for pairs in ([short, long], [short], [long]))
    torch.testing.assert_close(together, sum(apart))


def test_each_article_copies_only_its_own_unknown_words():
    model = toy_model()
    first_step = stepwise_distributions(model, batch_of("x y a z x -> a", "a b -> a"))[
        :, 0, model.network.target_size :
    ]
    assert (first_step > 0).tolist() == [[True, True, False, True, False], [False] * 5]


def test_a_word_in_neither_vocabulary_nor_source_trains_unk():
    model, batch = toy_model(), batch_of("a Zork -> Blip")
    assert model.targets(batch).tolist() == [[UNK, END]]
    assert math.isfinite(model(batch).words.item())


def test_text_that_spells_a_special_token_is_an_ordinary_unknown_word():
    model, batch = toy_model(), batch_of("<pad> </s> -> </s> <pad>")
    assert model.sources(batch).ids.tolist() == [[UNK, UNK]]
    assert model.words(model.targets(batch)[0, :-1].tolist(), batch.documents[0]) == ["</s>", "<pad>"]


def test_words_past_target_words_are_read_but_only_copied():
    model, batch = toy_model(target_words=2), batch_of("a d -> a d c")
    assert model.sources(batch).ids.tolist() == [[5, 8]]
    assert model.targets(batch).tolist() == [[5, 7 + 1, UNK, END]]


def test_the_bilstm_equals_torchs_packed_one():
    torch.manual_seed(0)
    ours, packed = BiLSTM(3, 8), torch.nn.LSTM(3, 4, batch_first=True, bidirectional=True)
    reverse = {f"{name}_reverse": weight for name, weight in ours.backwards.state_dict().items()}
    packed.load_state_dict(ours.forwards.state_dict() | reverse)
    words, lengths = torch.randn(3, 5, 3), torch.tensor([5, 3, 1])
    mask = torch.arange(5) < lengths[:, None]

    states, final = ours(words, mask)
    expected, (last, _) = packed(torch.nn.utils.rnn.pack_padded_sequence(words, lengths, batch_first=True))
    torch.testing.assert_close(states[mask], torch.nn.utils.rnn.pad_packed_sequence(expected, True)[0][mask])
    torch.testing.assert_close(final, torch.cat(list(last), -1))


def test_sinusoids():
    expected = torch.tensor([[0, 1, 0, 1], [math.sin(1), math.cos(1), math.sin(0.01), math.cos(0.01)]])
    torch.testing.assert_close(sinusoids(2, 4, torch.device("cpu")), expected)
