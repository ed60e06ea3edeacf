"""Batched beam search. Axes as in decoder.py."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from copysum.compute.hardware import upload
from copysum.errors import UserError
from copysum.systems.copynet.beams import Beams, Race
from copysum.systems.copynet.decoder import Decoder
from copysum.systems.copynet.guard import MORE_SELECTED, Guard, Plan, Walk
from copysum.systems.copynet.network import CopyNet, Memory, Sources
from copysum.systems.copynet.settings import DecodeSettings
from copysum.text.vocabulary import END, PAD

# Looking for finished articles makes the host wait for a GPU, so it is not done at every step.
STEPS_BETWEEN_CHECKS = 5
# Counted into every sentence's length, so that a fragment of two likely words does not come first.
EXTRA_WORDS = 3


class Hypothesis(NamedTuple):
    output_ids: list[int]  # without END
    log_probability: float


@torch.no_grad()
def beam_search(
    network: CopyNet, sources: Sources, settings: DecodeSettings, plans: Sequence[Plan] = ()
) -> list[list[Hypothesis]]:
    """Every beam of every article, the best first. With `settings.guard` it needs their `plans`."""
    sources = sources.to(network.device)
    guard = Guard.of(plans, network.device) if settings.guard else None
    memory, final = network.encode(sources)
    if settings.select_words:
        words = int(settings.select_words * (MORE_SELECTED if guard else 1))
        memory = select(network, sources, memory, words, guard)
        if guard and network.tagger:
            guard = guard.within(memory.padding[:, 0] == 0, network.tagger(memory.states).sigmoid())
    width, device, ids = settings.beam, network.device, network.target_size + sources.ids.shape[1]
    walk = guard.start(width) if guard else None
    decoder, race = Decoder(network, memory, settings), Race(len(final), ids, settings, device)
    state, beams = decoder.start(final), Beams.start(len(final), width, device)
    articles = torch.arange(len(final))  # on the host
    ended: list[tuple[Tensor, Beams]] = []  # articles that have left the search, and their beams

    for step in range(1, settings.max_length + 1):
        probabilities, state = decoder.step(beams.last, state)
        if guard and walk:
            by_article = probabilities.unflatten(0, (-1, width))
            probabilities = guard.allow(by_article, walk, step - 1, settings).flatten(0, 1)
        else:
            race.forbid(probabilities, beams.words)
        beams, parents = race.extend(beams, probabilities)
        state = state.rows(parents)
        if guard and walk:
            walk = Walk(*(part.flatten(0, 1)[parents].view_as(part) for part in walk))
            walk = guard.advance(walk, beams.last.view(-1, width), settings.max_length - step)

        if step % STEPS_BETWEEN_CHECKS == 0 and (done := race.is_over(beams).cpu()).any():
            if done.all():
                break
            leaving, staying = (_numbers(mask.repeat_interleave(width), device) for mask in (done, ~done))
            ended.append((articles[done], beams.rows(leaving)))
            articles, beams, state = articles[~done], beams.rows(staying), state.rows(staying)
            rest = _numbers(~done, device)
            memory = Memory(*(part.index_select(0, rest) for part in memory))
            decoder, race = Decoder(network, memory, settings), Race(len(articles), ids, settings, device)
            if guard and walk:
                guard, walk = Guard(*(part[rest] for part in guard)), Walk(*(part[rest] for part in walk))

    return _collect([*ended, (articles, beams)], width)


def _numbers(mask: Tensor, device: torch.device) -> Tensor:
    return upload(mask.nonzero().squeeze(1), device)


def _collect(groups: list[tuple[Tensor, Beams]], width: int) -> list[list[Hypothesis]]:
    """Each article's beams on the host. Those that only filled the width, with probability 0, are left out."""
    found: dict[int, list[Hypothesis]] = {}
    for articles, beams in groups:
        owners, totals = articles.repeat_interleave(width).tolist(), beams.log_probabilities.flatten().tolist()
        for article, words, total in zip(owners, beams.words.tolist(), totals, strict=True):
            found.setdefault(article, [])
            if total > -torch.inf:
                found[article].append(Hypothesis([word for word in words if word != END], total))
    return [found[article] for article in sorted(found)]


def select(network: CopyNet, sources: Sources, memory: Memory, words: int, guard: Guard | None = None) -> Memory:
    """`memory`, with all but the tagger's best sentences hidden from attention and from copying."""
    if network.tagger is None or sources.cues is None:
        raise UserError("select_words needs a model that was trained with `tagger`")
    chances = network.tagger(memory.states).sigmoid()
    sentences, real = sources.cues[..., 0], sources.ids != PAD
    if guard:
        sentences, real = guard.sentences, real & guard.usable()
    chosen = best_sentences(chances, sentences, real, words)
    return memory._replace(padding=torch.where(chosen, 0.0, -torch.inf)[:, None])


def best_sentences(chances: Tensor, sentences: Tensor, real: Tensor, words: int) -> Tensor:
    """A mask (B, S) of the sentences with the best mean of `chances`, as many as it takes to have `words` words.

    `sentences` (B, S) numbers each word's sentence, and `real` is false at padding.
    """
    zeros = torch.zeros_like(chances)
    lengths = zeros.scatter_add(1, sentences, real.float())
    means = zeros.scatter_add(1, sentences, chances * real) / (lengths + EXTRA_WORDS)
    order = means.argsort(descending=True, stable=True)
    ranked = lengths.gather(1, order)
    words_before = zeros.scatter(1, order, ranked.cumsum(1) - ranked)
    return (words_before < words).gather(1, sentences) & real
