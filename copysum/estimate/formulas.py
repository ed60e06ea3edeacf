"""What a training step and a summary cost for each kind of summarizer.

Products are counted from the shapes. The other factors were fitted to real steps: benchmarks/estimate.py checks them.
S and T are the words or pieces of a source and a target, H the width, and V the vocabulary.
"""

from collections.abc import Callable, Mapping
from statistics import fmean, median
from typing import Any, NamedTuple

from copysum.corpus.settings import Size
from copysum.estimate.rates import CALL, Work
from copysum.estimate.shapes import LONGEST_IN_A_BATCH, Transformer, decoder, transformer
from copysum.evaluation.conversation import are_conversations
from copysum.evaluation.measures import conversation_judge, split_revision
from copysum.project.run_spec import RunSpec
from copysum.settings import Split
from copysum.storage.files import Record
from copysum.systems.copynet.settings import CopyNetKind, DecodeSettings, in_words
from copysum.systems.extractor.settings import WORDS_AT_ONCE, Extractor
from copysum.systems.llm.prompt import prompt_text
from copysum.systems.llm.settings import Llm
from copysum.systems.seq2seq.settings import Seq2Seq
from copysum.training.settings import TrainSettings

PIECES_A_WORD = 1.2
# For a chat model: raw text, with its line breaks and single digits, and what the chat template adds to a turn.
TOKENS_A_WORD, TURN = 1.25, 8
KEYS_OF_A_BATCH = 1.2e9  # the most bytes of stored keys and values on a CPU
LONG_PAIR = 768  # tokens, beyond which fine-tuning computes its activations twice
FLOAT, KEPT = 4, 2.8  # bytes of a number, and of what the backward pass keeps of one
# The share of its epochs that training with `patience` is taken to run: within a factor of 1.5 of half, and of all.
EARLY_STOP = 0.75
TORCH, TRANSFORMERS = Work(python=3.5), Work(python=8)  # importing them, in each stage
ELMO = Transformer(1024, 8, 4096, 0)  # has as many weights as the published ELMo, and vectors as wide


class Corpus(NamedTuple):
    sizes: Mapping[Split, int]
    documents: list[int]  # the words in a sample of its training pairs
    summaries: list[int]
    conversations: bool = False

    @classmethod
    def of(cls, sizes: Mapping[Split, int], tokenized: list[Record]) -> "Corpus":
        documents, summaries = ([len(pair[key].split()) for pair in tokenized] for key in ("document", "summary"))
        return cls(sizes, documents, summaries, are_conversations(pair["document"] for pair in tokenized))

    def size(self, split: Split, wanted: Size) -> int:
        return self.sizes[split] if wanted == "all" else min(wanted, self.sizes[split])


NEWS = Corpus({"train": 287_000, "validation": 13_400, "test": 11_500}, [350, 700, 1300], [35, 55, 80])


class Cost(NamedTuple):
    summary: Work  # writing one
    loss: Work = Work()  # of one reference
    start: Work = Work()
    memory: float = 0  # bytes of tensors at the peak
    train: TrainSettings | None = None  # None if it does not learn
    prepare: Work = Work()  # of one pair, before its first epoch
    step: Work = Work()  # one pair's share of a training step
    weights: float = 0  # that are saved
    vectors: tuple[str, Work, float] | None = None  # a frozen embedding that runs share; a document's work and bytes
    borrowed: float = 0  # bytes that it needs to summarize besides the saved weights, as for a model of the hub's
    request: tuple[str, float, float] | None = None  # for each summary: the endpoint, the tokens sent and written

    def learning(self, train: TrainSettings, forward: Work, weights: float, kept: float) -> "Cost":
        """With a network that learns. Each weight has a gradient, two numbers of the optimizer and a best copy."""
        step = self.step + 3 * forward + Work(traffic=30 * weights / train.batch_size)
        return self._replace(train=train, step=step, memory=self.memory + 4 * FLOAT * weights + kept)

    def running(self, model: Transformer, summary: Work, loss: Work) -> "Cost":
        """With a pretrained model, and its part in a summary and a loss."""
        cost = self._replace(weights=self.weights + model.weights, memory=self.memory + FLOAT * model.weights)
        return cost._replace(summary=self.summary + summary, loss=self.loss + loss, start=TRANSFORMERS)


def epochs(train: TrainSettings) -> float:
    return min(max(EARLY_STOP * train.epochs, train.patience + 1), train.epochs) if train.patience else train.epochs


def training(cost: Cost, pairs: int, validation: int) -> Work:
    """After each epoch, the validation pairs get a loss, and a few of them a greedy summary at half the work."""
    if not cost.train:
        return Work(python=cost.start.python)  # the imports alone
    checking = validation * cost.loss + 0.5 * min(validation, cost.train.rouge_sample) * cost.summary
    return cost.start + (pairs + validation) * cost.prepare + epochs(cost.train) * (pairs * cost.step + checking)


def cost_of(run: RunSpec, corpus: Corpus) -> Cost:
    settings: Any = run.settings
    cost = FORMULAS.get(settings.kind, _usual)(settings, corpus)
    if not (settings.selects and max(corpus.documents) > _words_read(settings, corpus)):
        return cost
    # The plain extractor learns for two epochs, and then shortens each document.
    selector = _extractor(Extractor.model_validate({"kind": "extractor"}), corpus)
    prepare = cost.prepare + selector.prepare + 2 * selector.step + selector.summary
    memory = max(cost.memory, selector.memory)
    return cost._replace(prepare=prepare, summary=cost.summary + selector.summary, memory=memory)


def _words_read(settings: Any, corpus: Corpus) -> float:
    return _room(settings, corpus) / TOKENS_A_WORD if isinstance(settings, Llm) else settings.clip.source or 512


def _cut(lengths: list[int], limit: float, units: float = 1) -> tuple[float, float]:
    """The mean and the longest of texts that are cut to a limit, with so many `units` to a word."""
    return fmean(min(units * words, limit) for words in lengths), min(units * max(lengths), limit)


def _copynet(settings: CopyNetKind, corpus: Corpus) -> Cost:
    network, train, contextual = settings.model, settings.train, settings.embedding.contextual
    search = DecodeSettings.model_validate(in_words(settings.decode, median(corpus.summaries)))
    S, most_read = _cut(corpus.documents, settings.clip.source)
    T, most_written = _cut(corpus.summaries, settings.clip.target)
    words = min(settings.vocabulary.size, 25 * (corpus.sizes["train"] * fmean(corpus.documents)) ** 0.5)  # Heaps' law
    V = words if network.target_words == "all" else min(words, network.target_words)
    model = contextual and (transformer(contextual.model, contextual.revision) if contextual.model else ELMO)
    inputs, H = network.word_width + (model.width if model else 0), network.width
    encoder, layers, states = 4 * H * (inputs + H / 2), 1, 4.0 * inputs + 16 * H  # its weights, and a word's numbers
    if settings.encoder == "attention":
        shape, H, layers = network.self_attention, network.self_attention.width, network.self_attention.layers
        encoder = H * (inputs + layers * (4 * shape.attention_width + 2 * shape.feedforward_width))
        states = inputs + 8 * H + 4 * shape.attention_width + 2 * shape.feedforward_width + shape.heads * S

    encode, prepare = Work(3 * S * (encoder + H**2), 4 * S * layers * states), Work(python=1e-5 * S)
    word = Work(2 * (11 * H**2 + H * V), (12 if network.attention == "additive" else 4) * S * H + 2 * V)
    loss = encode + 1.3 * T * (word + Work(python=300 * CALL / train.batch_size))  # a batch is padded
    beams = search.beam * Work(word.products, word.traffic / 2 + 5 * (V + 20 * S), 5e-5 * search.guard)
    written = min(max(LONGEST_IN_A_BATCH * T, search.min_length), search.max_length)
    summary = prepare + encode + written * (beams + Work(python=2000 * CALL / search.batch_size))
    weights = words * network.word_width + V * H + encoder + 12 * H**2
    kept = FLOAT * train.batch_size * most_read * (states + 5 * most_written)
    cost = Cost(summary, loss, TORCH, FLOAT * weights, prepare=prepare, weights=weights)
    cost = cost.learning(train, loss, weights, kept)
    if not (contextual and model):
        return cost
    embed, kept = model.read(PIECES_A_WORD * S), KEPT * train.batch_size * model.states(PIECES_A_WORD * most_read)
    if contextual.tune:
        return cost.running(model, embed, embed).learning(train, embed, model.weights, kept)
    vectors = settings.embedding_name, embed, 2 * S * model.width * len(contextual.layers or [-1])
    return cost.running(model, Work(), Work())._replace(weights=weights, vectors=vectors)


def _extractor(settings: Extractor, corpus: Corpus) -> Cost:
    H, train, (S, longest) = settings.width, settings.train, _cut(corpus.documents, settings.source)
    cues, forward = Work(python=1e-5 * S), Work(14 * S * H**2, 200 * S * H, 2000 * CALL / train.batch_size)
    weights, at_once = 1800 * H + 16 * H**2, min(train.batch_size * longest, max(longest, WORDS_AT_ONCE))
    cost = Cost(1.5 * cues + forward, start=TORCH, prepare=cues, weights=weights)
    cost = cost.learning(train, forward, weights, FLOAT * at_once * 30 * H)
    if not settings.model:
        return cost
    model = transformer(settings.model, settings.revision)
    encode = model.read(PIECES_A_WORD * S) + cues
    cost = cost.running(model, encode, encode + forward)
    if settings.frozen:  # its vectors are kept from the first epoch, up to 2 GB of them
        kept = min(2 * corpus.sizes["train"] * S * model.width, 2e9)
        return cost._replace(prepare=cues + encode, memory=cost.memory + kept)
    return cost.learning(train, encode, model.body, KEPT * model.states(PIECES_A_WORD * min(at_once, 10_000)))


def _seq2seq(settings: Seq2Seq, corpus: Corpus) -> Cost:
    model, train, search = transformer(settings.model, settings.revision), settings.train, settings.decode
    S, most_read = _cut(corpus.documents, settings.clip.source or (512 if settings.learns else 1024), PIECES_A_WORD)
    T, most_written = _cut(corpus.summaries, settings.clip.target, PIECES_A_WORD)
    written = max(T * (LONGEST_IN_A_BATCH if search.batch_size > 1 else 1), search.min_tokens or 0)
    written = min(written, search.max_tokens or settings.clip.target)
    beam = search.beam or (2 if settings.learns else 4)
    keys = Work(products=4 * model.decoder_layers * S * model.width**2)  # of the source, in each decoder layer
    summary = model.read(S, search.batch_size) + beam * keys + model.write(written, S, beam, search.batch_size)
    cost = Cost(Work()).running(model, (0.4 if search.int8 else 1) * summary, Work())
    if not settings.learns:
        return cost
    batch, whole = max(train.batch_size // train.accumulate, 1), settings.fine_tune == "whole"
    loss = model.read(S, batch) + keys + 1.2 * model.read(T, batch) + T * model.words * Work(2 * model.width, 4)
    states = KEPT * (model.states(most_read) + 2 * model.states(most_written))
    kept = batch * (states * (0.3 if settings.gradient_checkpointing else 1) + 3 * FLOAT * most_written * model.words)
    weights = model.body if settings.freeze_words and settings.pretrained else model.weights
    cost = cost._replace(loss=loss, step=(whole + settings.gradient_checkpointing) * loss)
    return cost.learning(train, loss, weights if whole else 0.02 * model.body, kept)


def _room(settings: Llm, corpus: Corpus) -> float:
    """The tokens that a chat model's window has for a document."""
    window = settings.most_tokens
    if not settings.endpoint:
        window = min(window, decoder(settings.model, settings.revision).positions)
    return max(window - _shared(settings, corpus), window / 4)


def _shared(settings: Llm, corpus: Corpus) -> float:
    """The tokens that all prompts start with: the template's own opening, the examples, and the instruction."""
    asking = 2 * TURN + TOKENS_A_WORD * len(prompt_text(settings, "en").split())
    documents = min(settings.shots * TOKENS_A_WORD * median(corpus.documents), settings.most_tokens / 2)
    return 2 * TURN + asking + documents + settings.shots * (asking + TOKENS_A_WORD * median(corpus.summaries))


def _llm(settings: Llm, corpus: Corpus) -> Cost:
    S, most_read = _cut(corpus.documents, _room(settings, corpus), TOKENS_A_WORD)
    T = TOKENS_A_WORD * (settings.words or fmean(corpus.summaries))
    shared = _shared(settings, corpus)
    if settings.endpoint:
        return Cost(Work(python=0.01), start=TORCH, request=(settings.endpoint, shared + S, T))

    model = decoder(settings.model, settings.revision)
    keys = FLOAT * model.keys(most_read + 3 * T)
    batch = min(max(KEYS_OF_A_BATCH // keys, 1), settings.decode.batch_size)
    summary = model.read(S + TURN, shared) + model.write(T, shared + S, batch)
    borrowed = model.weight_bytes * model.weights + batch * keys + FLOAT * model.keys(shared)
    cost = Cost(summary, start=TRANSFORMERS + model.read(shared), memory=borrowed, borrowed=borrowed)
    if not settings.learns:
        return cost
    # The frozen weights get no gradient, so a step is two passes, and not three.
    forward = model.read(shared + S + T) + T * model.words * Work(2 * model.width, 4)
    adapters = settings.lora.rank * model.layers * (9 * model.width + 2 * model.key_width + 3 * model.inner)
    longest = shared + most_read + T
    recomputes = longest > LONG_PAIR
    kept = FLOAT * model.states(longest) * (0.1 if recomputes else 1) + 3 * FLOAT * T * model.words
    cost = cost._replace(loss=forward, weights=adapters, step=recomputes * forward)
    return cost.learning(settings.train, 2 / 3 * forward, adapters, max(kept - batch * keys, 0))


def _usual(settings: Any, corpus: Corpus) -> Cost:
    """A kind with a `model` reads each document with it and writes. One without is a quick rule."""
    S, T = (_cut(lengths, 1024, PIECES_A_WORD)[0] for lengths in (corpus.documents, corpus.summaries))
    cost = Cost(forward := Work(python=1e-5 * S))
    if getattr(settings, "model", None):
        model = transformer(settings.model, getattr(settings, "revision", None))
        forward = model.read(S + T)
        cost = cost.running(model, model.read(S) + model.write(getattr(settings, "tokens", T), S), Work())
    train = getattr(settings, "train", None)
    return cost.learning(train, forward, cost.weights, 0) if isinstance(train, TrainSettings) else cost


def judge(name: str, corpus: Corpus, share: float = 1) -> Cost:
    """A measure's model reads a `share` of a summary's sentences, each beside a few passages, or a short chat."""
    other = conversation_judge(name) if corpus.conversations else None
    model = transformer(*(other or split_revision(name)))
    sentences = max(fmean(corpus.summaries) / (10 if corpus.conversations else 18), 1)
    return Cost(Work()).running(model, share * sentences * model.read(160, 3), Work())


def bertscore(name: str, corpus: Corpus) -> Cost:
    """About three quarters of the model's layers read a summary and its reference."""
    whole, pieces = transformer(*split_revision(name)), _cut(corpus.summaries, 512, PIECES_A_WORD)[0]
    model = whole._replace(layers=whole.layers * 3 // 4, decoder_layers=0)
    return Cost(Work()).running(model, 2 * model.read(pieces, max(int(1024 / pieces), 1)), Work())


FORMULAS: dict[str, Callable[[Any, Corpus], Cost]] = {
    "copynet": _copynet,
    "extractor": _extractor,
    "seq2seq": _seq2seq,
    "llm": _llm,
}
