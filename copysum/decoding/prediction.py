"""Tokenized summaries of tokenized articles."""

from collections.abc import Sequence

import torch

from copysum.decoding.search import beam_search
from copysum.decoding.settings import DecodeSettings
from copysum.files import Record
from copysum.hardware import Hardware, explain_out_of_memory
from copysum.model.examples import Examples
from copysum.model.model import Model
from copysum.text.sentences import split_tokenized


@torch.no_grad()
def predict(
    model: Model, examples: Examples, indices: Sequence[int], settings: DecodeSettings, hardware: Hardware
) -> list[Record]:
    """For each index, the `prediction`, one sentence a line, and all its `beams`. An empty article gets none."""
    model.eval()
    beams: dict[int, list[Record]] = {}
    for group in examples.by_length(indices, settings.batch_size):
        with explain_out_of_memory("lower decode.batch_size or decode.beam"):
            batch = examples.batch(group)
            with hardware.autocast():
                found = beam_search(model.network, model.sources(batch), settings)
        for index, document, hypotheses in zip(group, batch.documents, found, strict=True):
            beams[index] = [
                {"text": _lines(model, model.words(ids, document)), "log_probability": round(total, 4)}
                for ids, total in hypotheses
            ]
    return [{"prediction": beams[i][0]["text"] if beams.get(i) else "", "beams": beams.get(i, [])} for i in indices]


@torch.no_grad()
def summed_loss(model: Model, examples: Examples, indices: Sequence[int], size: int, hardware: Hardware) -> list[float]:
    """The references' negative log-likelihood, and the number of words that it is summed over."""
    model.eval()
    loss, words = 0.0, 0
    for group in examples.by_length(indices, size):
        with explain_out_of_memory("lower the batch size"):
            batch = examples.batch(group)
            with hardware.autocast():
                loss += model(batch).words.item()
        words += batch.target_words
    return [loss, words]


def _lines(model: Model, words: list[str]) -> str:
    return "\n".join(" ".join(sentence) for sentence in split_tokenized(words, model.config.language))
