"""An embedding's pretrained word vectors, a row for each word of the vocabulary."""

from pathlib import Path

from safetensors.numpy import save

from copysum.embeddings.settings import EmbeddingSettings
from copysum.embeddings.vectors import vocabulary_vectors
from copysum.errors import UserError, note
from copysum.storage.downloads import fetch
from copysum.storage.files import atomic
from copysum.text.vocabulary import Vocabulary
from stages.context import local, run, section, shared


def main(embedding: str, vocabulary: Path, out: Path) -> None:
    tensors = {}
    if settings := section(EmbeddingSettings, f"embeddings.{embedding}").vectors:
        path = local("vectors")
        if path is None:
            if settings.download is None:
                raise UserError(f"the embedding {embedding} has no download: set local.vectors to its file")
            path = fetch(settings.download, shared("downloads"))
        tensors["vectors"], coverage = vocabulary_vectors(
            path, settings.width, Vocabulary.load(vocabulary), settings.member
        )
        note(f"{embedding}: {coverage}")
    with atomic(out) as temporary:
        temporary.write_bytes(save(tensors))


if __name__ == "__main__":
    run(main)
