"""What a CopyNet costs. S and T are the words of a source and a target, H the width, and V the vocabulary."""

from statistics import fmean, median

from copysum.embeddings.settings import ContextualSettings
from copysum.systems.copynet.settings import CopyNetKind, DecodeSettings, in_words
from copysum.systems.cost import (
    FLOAT,
    LONGEST_IN_A_BATCH,
    PIECES_A_WORD,
    TORCH,
    Cost,
    Lengths,
    Transformer,
    Work,
    training_bytes,
    transformer,
    update,
)

PADDED = 1.3  # a batch's longest summary, over its mean
ELMO = Transformer(1024, 8, 4096, 0)  # has as many weights as the published ELMo, and vectors as wide


def cost(settings: CopyNetKind, lengths: Lengths) -> Cost:
    network, train, clip, embedding = settings.model, settings.train, settings.clip, settings.embedding
    search = DecodeSettings.model_validate(in_words(settings.decode, median(lengths.summaries)))
    (S, T), (most_read, most_written) = (
        lengths.mean(clip.source, clip.target),
        lengths.longest(clip.source, clip.target),
    )
    words = min(settings.vocabulary.size, 25 * (lengths.pairs * fmean(lengths.documents)) ** 0.5)  # Heaps' law
    V = words if network.target_words == "all" else min(words, network.target_words)
    H = network.self_attention.width if settings.encoder == "attention" else network.width
    contextual = embedding.contextual
    model = contextual and _model(contextual)
    word_width = embedding.vectors.width if embedding.vectors else network.word_width

    encoder_weights, layers, states = _encoder(settings, word_width + (model.width if model else 0), H, S)
    encode = Work(products=3 * S * (encoder_weights + H**2), traffic=4 * S * layers * states)
    reads = 3 if network.attention == "additive" else 1  # of the source's states, for each word that is written
    word = Work(products=2 * (11 * H**2 + H * V), traffic=4 * reads * S * H + 2 * V)
    loss = encode + PADDED * T * (word + Work(calls=300 / train.batch_size))
    written = min(max(LONGEST_IN_A_BATCH * T, search.min_length), search.max_length)
    beams = search.beam * Work(word.products, 5 * (V + 20 * S), python=5e-5 * search.guard)
    summary = encode + written * (beams + Work(traffic=search.beam * word.traffic / 2, calls=2000 / search.batch_size))

    weights = words * word_width + V * H + encoder_weights + 12 * H**2
    memory = FLOAT * train.batch_size * most_read * (states + 5 * most_written) + FLOAT * weights
    step, prepare = 3 * loss + update(weights, train), Work(python=1e-5 * S)
    own = Cost(summary + prepare, loss, TORCH, memory + training_bytes(weights), train, prepare, step, weights)
    if not (contextual and model):
        return own

    embed = model.read(PIECES_A_WORD * S)
    own = own._replace(start=model.start, memory=own.memory + FLOAT * model.weights)
    if not contextual.tune:
        vector_bytes = 2 * S * model.width * len(contextual.layers or range(3 if contextual.elmo else 1))
        return own._replace(embedding=settings.embedding_name, embed=embed, vector_bytes=vector_bytes)
    kept = train.batch_size * model.kept(PIECES_A_WORD * most_read)
    return own._replace(
        summary=own.summary + embed,
        loss=loss + embed,
        step=step + 3 * embed + update(model.weights, train),
        memory=own.memory + kept + training_bytes(model.weights),
        weights=weights + model.weights,
    )


def _model(contextual: ContextualSettings) -> Transformer:
    return transformer(contextual.model, contextual.revision) if contextual.model else ELMO


def _encoder(settings: CopyNetKind, inputs: int, H: int, S: float) -> tuple[float, int, float]:
    """Its weights, its layers, and the numbers that a layer computes for each word."""
    if settings.encoder == "attention":
        shape = settings.model.self_attention
        layer = 4 * H * shape.attention_width + 2 * H * shape.feedforward_width
        states = 8 * H + 4 * shape.attention_width + 2 * shape.feedforward_width + shape.heads * S
        return inputs * H + shape.layers * layer, shape.layers, inputs + states
    if settings.encoder == "bilstm":
        return 4 * H * (inputs + H // 2), 1, 4 * inputs + 16 * H
    return inputs * H, 1, inputs + 4 * H
