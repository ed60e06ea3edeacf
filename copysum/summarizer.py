"""A trained model for raw text."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import overload

from copysum.compute.hardware import Hardware
from copysum.settings import parse
from copysum.storage.files import read_json
from copysum.systems.copynet.model import Model
from copysum.systems.copynet.settings import SavedDecoding
from copysum.systems.copynet.system import DECODING, load_model, predict
from copysum.text.readable import readable
from copysum.text.words import tokenize

logger = logging.getLogger("copysum")


class Summarizer:
    def __init__(self, model: Model, settings: SavedDecoding) -> None:
        self.hardware = Hardware.choose(settings.precision)
        self.model = model.to(self.hardware.device)
        self.settings = settings

    @classmethod
    def load(cls, folder: str | Path, **decoding: object) -> "Summarizer":
        """Open a model folder. Keywords such as `beam=8` replace the decode settings that it was saved with."""
        model, path = load_model(Path(folder)), Path(folder) / DECODING
        saved = read_json(path) if path.exists() else {"max_length": model.config.clip.target}
        settings = parse(SavedDecoding, saved, str(path)).model_dump() | decoding
        return cls(model, parse(SavedDecoding, settings, "decode settings"))

    @overload
    def summarize(self, texts: str) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def summarize(self, texts: Iterable[str]) -> list[str]: ...
    def summarize(self, texts: str | Iterable[str]) -> str | list[str]:
        """A readable summary of each text. The `copysum` logger gets a warning if the model read only a part."""
        if isinstance(texts, str):
            return self.summarize([texts])[0]
        config = self.model.config
        documents = [tokenize(text, config.language) for text in texts]
        words = [document.split() for document in documents]
        if clipped := [len(source) for source in words if len(source) > config.clip.source]:
            which = f"{len(clipped)} of {len(words)} texts" if len(words) > 1 else f"the text's {clipped[0]} words"
            logger.warning("Clipped %s to the first %d words, as in training.", which, config.clip.source)

        examples = self.model.examples([{"document": document, "summary": ""} for document in documents], self.hardware)
        found = predict(self.model, examples, range(len(documents)), self.settings, self.hardware)
        return [
            readable(record["prediction"].split(), source, config.language)
            for record, source in zip(found, words, strict=True)
        ]
