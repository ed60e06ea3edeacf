"""What the extractor costs."""

import math

from copysum.systems.cost import (
    FLOAT,
    PIECES_A_WORD,
    TORCH,
    Cost,
    Lengths,
    Work,
    training_bytes,
    transformer,
    update,
)
from copysum.systems.extractor.settings import WORDS_AT_ONCE, Extractor


def cost(settings: Extractor, lengths: Lengths) -> Cost:
    width, train = settings.width, settings.train
    (words, _), (most, _) = lengths.mean(settings.source, math.inf), lengths.longest(settings.source, math.inf)
    weights = 1800 * width + 16 * width**2
    prepare = Work(python=1e-5 * words)  # stems, cues and the oracle's sentences
    forward = Work(products=14 * words * width**2, traffic=200 * words * width, calls=2000 / train.batch_size)
    choosing = Work(python=5e-6 * words)
    step = 3 * forward + update(weights, train)
    at_once = min(train.batch_size * most, max(most, WORDS_AT_ONCE))
    memory = FLOAT * at_once * 30 * width
    if not settings.model:
        return Cost(prepare + forward + choosing, Work(), TORCH, memory, train, prepare, step, weights)

    model = transformer(settings.model, settings.revision)
    encode = model.read(PIECES_A_WORD * words, window=settings.window) + Work(python=1e-5 * words)
    summary = prepare + encode + forward + choosing
    memory += FLOAT * model.weights
    if settings.frozen:  # its vectors are kept from the first epoch, up to 2 GB of them
        prepare, memory = prepare + encode, memory + min(2 * lengths.pairs * words * model.width, 2e9)
    else:
        step += 3 * encode + update(model.body, train)
        memory += model.kept(PIECES_A_WORD * min(at_once, 10_000), settings.window) + training_bytes(model.body)
    return Cost(summary, encode + forward, model.start, memory, train, prepare, step, weights + model.weights)
