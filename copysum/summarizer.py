"""A trained model of any kind, for raw text."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any, overload

from copysum.systems.kinds import load_system
from copysum.systems.system import System
from copysum.text.readable import readable
from copysum.text.words import tokenize

logger = logging.getLogger("copysum")


class Summarizer:
    def __init__(self, model: Any, settings: Any = None) -> None:
        """`model` is a system, or a CopyNet model with the `settings` of its search."""
        if not isinstance(model, System):
            from copysum.systems.copynet.system import CopyNetSystem

            model = CopyNetSystem(model, settings)
        self.system = model

    def __getattr__(self, name: str) -> Any:
        """The system's own `model`, `settings` and `hardware`."""
        return getattr(object.__getattribute__(self, "system"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self.system if name in ("model", "settings", "hardware") else self, name, value)

    @classmethod
    def load(cls, folder: str | Path, **decoding: object) -> "Summarizer":
        """Open a model folder. Keywords such as `beam=8` replace the decode settings that it was saved with."""
        return cls(load_system(Path(folder), decoding))

    @overload
    def summarize(self, texts: str) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def summarize(self, texts: Iterable[str]) -> list[str]: ...
    def summarize(self, texts: str | Iterable[str]) -> str | list[str]:
        """A readable summary of each text. The `copysum` logger gets a warning if the model read only a part."""
        if isinstance(texts, str):
            return self.summarize([texts])[0]
        language, limit = self.system.language, self.system.words_read
        articles = [{"document": tokenize(text, language), "raw_document": text, "summary": ""} for text in texts]
        words = [article["document"].split() for article in articles]
        if clipped := [len(source) for source in words if limit and len(source) > limit]:
            which = f"{len(clipped)} of {len(words)} texts" if len(words) > 1 else f"the text's {clipped[0]} words"
            logger.warning("Clipped %s to the first %d words, as in training.", which, limit)
        summaries = self.system.summarize(articles, range(len(articles)))
        return [
            found.get("raw_prediction")
            or readable(found["prediction"].split(), source, language, raw=article["raw_document"])
            for found, source, article in zip(summaries, words, articles, strict=True)
        ]
