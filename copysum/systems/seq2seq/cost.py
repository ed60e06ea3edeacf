"""What an encoder-decoder costs."""

from copysum.systems.cost import (
    FLOAT,
    LONGEST_IN_A_BATCH,
    PIECES_A_WORD,
    Cost,
    Lengths,
    Work,
    training_bytes,
    transformer,
    update,
)
from copysum.systems.seq2seq.settings import Seq2Seq


def cost(settings: Seq2Seq, lengths: Lengths) -> Cost:
    model, train, search = transformer(settings.model, settings.revision), settings.train, settings.decode
    limits = settings.clip.source or (512 if settings.learns else 1024), settings.clip.target, PIECES_A_WORD
    source, target = lengths.mean(*limits)
    written = max(target * (LONGEST_IN_A_BATCH if search.batch_size > 1 else 1), search.min_tokens or 0)
    written = min(written, search.max_tokens or settings.clip.target)
    beam = search.beam or (2 if settings.learns else 4)
    keys = Work(products=4 * model.decoder_layers * source * model.width**2)  # of the source, in each decoder layer
    summary = (
        model.read(source, search.batch_size) + beam * keys + model.write(written, source, beam, search.batch_size)
    )
    summary = (0.4 if search.int8 else 1) * summary
    if not settings.learns:
        return Cost(summary, start=model.start, memory=FLOAT * model.weights, weights=model.weights)

    batch = max(train.batch_size // train.accumulate, 1)
    scores = Work(products=2 * target * model.width * model.words, traffic=4 * target * model.words)
    loss = model.read(source, batch) + keys + 1.2 * model.read(target, batch) + scores
    whole = model.body if settings.freeze_words and settings.pretrained else model.weights
    learning = whole if settings.fine_tune == "whole" else 0.02 * model.body
    passes = (4 if settings.fine_tune == "whole" else 3) + settings.gradient_checkpointing

    most_read, most_written = lengths.longest(*limits)
    kept = (model.kept(most_read) + 2 * model.kept(most_written)) * (0.3 if settings.gradient_checkpointing else 1)
    memory = FLOAT * (model.weights + 3 * batch * most_written * model.words) + batch * kept + training_bytes(learning)
    step = passes * loss + update(learning, train)
    return Cost(summary, loss, model.start, memory, train, step=step, weights=model.weights)
