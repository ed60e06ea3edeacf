"""Hugging Face models that write a summary. They read plain text, and what they write is tokenized like a reference."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

import torch
import transformers

from copysum.compute.hardware import Hardware, explain_out_of_memory
from copysum.errors import UserError
from copysum.hub.loading import load_model, load_tokenizer, longest_input
from copysum.settings import Language
from copysum.storage.files import Record, fingerprint
from copysum.systems.baselines.extracts import first_sentences
from copysum.systems.baselines.kinds import Continuation, Seq2Seq
from copysum.systems.system import System, Task
from copysum.text.readable import readable
from copysum.text.words import tokenize

TOO_LARGE = "take a smaller model for this baseline"


class ByGenerator(System):
    chunk = 4  # each article takes seconds

    def __init__(self, settings: Any, task: Task) -> None:
        super().__init__(settings, task)
        writer = Continuer if isinstance(settings, Continuation) else Seq2SeqWriter
        self.write = writer(settings, settings.revision, task.language, Hardware.choose(task.precision))

    def summarize(self, articles: Sequence[Record], indices: Sequence[int]) -> list[Record]:
        return [{"prediction": self.write(articles[index]["document"])} for index in indices]


class Continuer:
    def __init__(self, method: Continuation, revision: str, language: Language, hardware: Hardware) -> None:
        self.method, self.language, self.hardware = method, language, hardware
        self.tokenizer, self.model = _load(transformers.AutoModelForCausalLM, method.model, revision, hardware)
        self.hint = self.tokenizer.encode(f"\n{method.hint}", add_special_tokens=False) if method.hint else []
        limit = longest_input(self.model, self.tokenizer)
        self.room = limit - len(self.hint) - method.tokens
        if self.room <= self.tokenizer.num_special_tokens_to_add():
            raise UserError(
                f"{method.model} holds {limit} pieces: `tokens: {method.tokens}` leaves none for the article"
            )
        # The model's own settings might add a temperature or a penalty.
        ends = self.model.generation_config.eos_token_id
        self.model.generation_config = transformers.GenerationConfig(
            do_sample=True,
            top_k=method.top_k,
            max_new_tokens=method.tokens,
            eos_token_id=ends,
            pad_token_id=self.tokenizer.pad_token_id or self.tokenizer.eos_token_id,
        )

    def prompt(self, document: str) -> list[int]:
        """As many whole sentences as leave room for the answer, then the hint.

        Cut in the middle of a sentence, the model would finish that one before it wrote its own.
        """
        sentences = document.strip().split("\n")[: self.room]

        def pieces(count: int, room: int) -> list[int]:
            return _encode(self.tokenizer, plain_text("\n".join(sentences[:count]), self.language), room)

        fitting = bisect_right(range(1, len(sentences) + 1), self.room, key=lambda n: len(pieces(n, self.room + 1)))
        return pieces(max(fitting, 1), self.room) + self.hint

    def __call__(self, document: str) -> str:
        if not document.strip():
            return ""
        prompt = self.prompt(document)
        # Seeded by the article, so that its summary does not depend on which came before it.
        torch.manual_seed(int(fingerprint(self.method.seed, document)[:15], 16))
        written = _generate(self.model, prompt, self.hardware)[len(prompt) :]
        return first_sentences(_decode(self.tokenizer, written, self.language), self.method.sentences)


class Seq2SeqWriter:
    def __init__(self, method: Seq2Seq, revision: str, language: Language, hardware: Hardware) -> None:
        self.method, self.language, self.hardware = method, language, hardware
        self.tokenizer, self.model = _load(transformers.AutoModelForSeq2SeqLM, method.model, revision, hardware)
        self.room = longest_input(self.model, self.tokenizer)
        config = self.model.generation_config
        config.do_sample = False
        config.num_beams = method.beam or config.num_beams
        # Both lengths count the decoder's start token.
        if method.max_tokens is not None:
            config.max_new_tokens, config.max_length = None, method.max_tokens + 1
        config.max_length = min(config.max_length or 101, self.room)
        if method.min_tokens is not None:
            config.min_length = method.min_tokens + 1
        config.min_length = min(config.min_length or 0, config.max_length)

    def __call__(self, document: str) -> str:
        if not document.strip():
            return ""
        source = _encode(self.tokenizer, self.method.prefix + plain_text(document, self.language), self.room)
        return _decode(self.tokenizer, _generate(self.model, source, self.hardware), self.language)


def plain_text(document: str, language: Language) -> str:
    words = document.split()
    return " ".join(readable(words, words, language).split())


def _load(auto_class: Any, name: str, revision: str, hardware: Hardware) -> tuple[Any, Any]:
    tokenizer = load_tokenizer(name, revision)
    tokenizer.truncation_side = "right"
    with explain_out_of_memory(TOO_LARGE):
        return tokenizer, load_model(auto_class, name, revision).to(hardware.device)


def _encode(tokenizer: Any, text: str, room: int) -> list[int]:
    return tokenizer.encode(text, truncation=True, max_length=room, split_special_tokens=True)


def _generate(model: Any, ids: list[int], hardware: Hardware) -> list[int]:
    if not ids:  # the tokenizer dropped all of the article's characters
        return []
    inputs = torch.tensor([ids], device=hardware.device)
    with explain_out_of_memory(TOO_LARGE), torch.no_grad(), hardware.autocast():
        return model.generate(inputs, attention_mask=torch.ones_like(inputs))[0].tolist()


def _decode(tokenizer: Any, ids: list[int], language: Language) -> str:
    return tokenize(tokenizer.decode(ids, skip_special_tokens=True), language)
