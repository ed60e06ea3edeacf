"""How text is clipped and which words the model knows."""

from typing import Literal

from pydantic import PositiveInt

from copysum.settings import Language, Settings


class ClipSettings(Settings):
    source: PositiveInt = 400
    target: PositiveInt = 100


class VocabularySettings(Settings):
    size: PositiveInt
    lowercase: bool | Literal["auto"] = "auto"

    def lowercases(self, language: Language) -> bool:
        """German capitals mark nouns, so `auto` keeps them."""
        return language == "en" if self.lowercase == "auto" else self.lowercase
