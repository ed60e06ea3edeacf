"""Record exactly which contextual model an embedding names and, if it is frozen, store its vectors of a subset."""

from functools import cache
from pathlib import Path

from copysum.embeddings.contextual import elmo_files, elmo_spec, hub_spec, load_contextual
from copysum.embeddings.settings import ContextualSpec, EmbeddingSettings
from copysum.hub.lookup import warn_of_other_language
from copysum.storage.files import JsonLines, read_json, write_json
from copysum.text.vocabulary import Clipped, RecipeClip
from stages.context import local, param, run, section, shared


def main(embedding: str, subset: Path, manifest: Path) -> None:
    settings = section(EmbeddingSettings, f"embeddings.{embedding}").contextual
    if settings is None:
        write_json(manifest, {"contextual": None})
        return
    if settings.elmo is None:
        weights, spec = None, hub_spec(settings)
        warn_of_other_language(str(spec.model), spec.revision, read_json(subset / "info.json")["language"])
    else:
        weights, options = elmo_files(settings.elmo, local("elmo"), shared("downloads"))
        spec = elmo_spec(settings, weights, options)
    if settings.tune is None:
        fill_store(spec, weights, subset)
    write_json(manifest, {"contextual": spec.model_dump(mode="json")})


def fill_store(spec: ContextualSpec, elmo_weights: Path | None, subset: Path) -> None:
    from copysum.compute.hardware import Hardware
    from copysum.embeddings.store import frozen_vectors

    clip = section(RecipeClip, "recipes.{recipe}.clip")
    hardware = Hardware.choose(param("precision"))
    load = cache(lambda: load_contextual(spec, elmo_weights))
    for split in ("train", "validation"):
        pairs = JsonLines(subset / f"{split}.jsonl")
        if clip.select and any(len(pair["document"].split()) > clip.source for pair in pairs):
            continue  # training stores the vectors, once it has selected the sentences
        texts = Clipped(pairs, "document", clip.source)
        frozen_vectors(spec, load, texts, shared("features"), section(float, "features_gb"), hardware)


if __name__ == "__main__":
    run(main)
