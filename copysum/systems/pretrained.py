"""The settings that all kinds share which let a Hugging Face model write."""

from typing import Annotated, Self

from pydantic import Field

from copysum.errors import detail
from copysum.hub.lookup import resolve_revision
from copysum.storage.files import Record
from copysum.systems.system import Kind


class Generator(Kind):
    model: Annotated[str, Field(min_length=1)]
    revision: str | None = None
    under = ("methods",)

    def pinned(self) -> Self:
        revision = resolve_revision(self.model, self.revision)
        detail(f"{self.model} at revision {revision}")
        return self.model_copy(update={"revision": revision})

    def describe(self, corpus: str) -> Record:
        return super().describe(corpus) | {"rewrites": True}
