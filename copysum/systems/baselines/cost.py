"""What a language model's continuation costs. The other baselines have the usual cost."""

from copysum.systems.baselines.kinds import Continuation
from copysum.systems.cost import FLOAT, PIECES_A_WORD, Cost, Lengths, transformer


def continuation_cost(settings: Continuation, lengths: Lengths) -> Cost:
    model = transformer(settings.model, settings.revision)
    source, _ = lengths.mean(1024, settings.tokens, PIECES_A_WORD)
    summary = model.read(source, window=source) + model.write(settings.tokens, source)
    return Cost(summary, start=model.start, memory=FLOAT * model.weights)
