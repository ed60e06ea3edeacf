"""Summarize the evaluation articles with one trained model."""

from pathlib import Path

from copysum.compute.hardware import Hardware
from copysum.settings import parse
from copysum.storage.files import JsonLines, Record, write_json, write_jsonl
from copysum.storage.journal import resume_in_chunks
from copysum.systems.copynet.settings import DecodeSettings, in_words
from copysum.systems.copynet.system import (
    CONFIG,
    DECODING,
    VOCABULARY,
    WEIGHTS,
    load_model,
    predict,
    read_origin,
    summed_loss,
)
from stages.context import param, resume_folder, run, shared

BATCHES_PER_CHUNK = 8


def main(folder: Path, evalset: Path, out: Path) -> None:
    origin = read_origin(folder)
    settings = parse(DecodeSettings, in_words(param("recipes.{recipe}.decode"), origin["summary_words"]), "decode")
    hardware = Hardware.choose(param("precision"))
    model = load_model(folder).to(hardware.device)
    articles = JsonLines(evalset / "articles.jsonl")
    examples = model.examples(articles, hardware, shared("features"), float(param("features_gb")))

    def compute(indices: range) -> list[Record]:
        found = predict(model, examples, indices, settings, hardware)
        loss = summed_loss(model, examples, indices, settings.batch_size, hardware)
        return [{"found": found, "loss": loss}]

    decoding = settings.model_dump() | {"precision": param("precision")}
    with resume_folder(decoding, articles.path, *(folder / name for name in (CONFIG, VOCABULARY, WEIGHTS))) as journal:
        size = BATCHES_PER_CHUNK * settings.batch_size
        chunks = resume_in_chunks(journal, len(articles), size, compute, "predicting")
        pairs = zip(articles, (record for chunk in chunks for record in chunk["found"]), strict=True)
        records = ({"id": article["id"], "reference": article["summary"], **found} for article, found in pairs)
        write_jsonl(out / "predictions.jsonl", records)

    loss, words = map(sum, zip(*(chunk["loss"] for chunk in chunks), strict=True))
    system = {"kind": "trained", "encoder": model.config.encoder, "loss": round(loss / max(words, 1), 4)}
    write_json(
        out / "system.json", system | {key: origin[key] for key in ("dataset", "embedding", "seed", "train_pairs")}
    )
    write_json(folder / DECODING, decoding)


if __name__ == "__main__":
    run(main)
