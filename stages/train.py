"""Train one CopyNet of the matrix."""

from pathlib import Path

from copysum.embeddings.contextual import elmo_files
from copysum.embeddings.settings import EmbeddingSettings
from copysum.settings import parse
from copysum.storage.files import read_json
from copysum.systems.copynet.settings import CopyNetKind
from copysum.systems.copynet.system import CopyNetSystem
from stages.context import local, param, run, section, shared
from stages.training import train_and_save


def main(
    encoder: str,
    embedding: str,
    seed: int,
    subset: Path,
    vocabulary: Path,
    vectors: Path,
    manifest: Path,
    out: Path,
    curve: Path,
) -> None:
    chosen, recipe = section(EmbeddingSettings, f"embeddings.{embedding}"), param("recipes.{recipe}")
    contextual = chosen.contextual
    fields = {
        "kind": "copynet",
        "clip": recipe["clip"],
        "encoder": encoder,
        "network": recipe["model"] | ({"word_width": chosen.vectors.width} if chosen.vectors else {}),
        "contextual": read_json(manifest)["contextual"],
        "tune": contextual and contextual.tune,
        "train": recipe["train"],
        "vocabulary": vocabulary,
        "vectors": vectors if chosen.vectors else None,
        "store": {"root": shared("features"), "budget_gb": param("features_gb")},
    }
    if contextual and contextual.elmo:
        fields["elmo_weights"] = elmo_files(contextual.elmo, local("elmo"), shared("downloads"))[0]
    settings, origin = parse(CopyNetKind, fields, "params.yaml"), {"embedding": embedding}
    train_and_save("stages.train", CopyNetSystem, settings, [vocabulary, vectors], seed, subset, origin, out, curve)


if __name__ == "__main__":
    run(main)
