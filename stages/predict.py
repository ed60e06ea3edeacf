"""Summarize the evaluation articles with one CopyNet of the matrix."""

from pathlib import Path

from copysum.settings import parse
from copysum.storage.files import JsonLines, write_json
from copysum.systems.copynet.settings import SavedDecoding, Store, in_words
from copysum.systems.copynet.system import VOCABULARY, WEIGHTS, CopyNetSystem, load_model
from copysum.systems.system import CONFIG, DECODING, Run, matrix_cell, read_origin, write_run
from stages.context import param, resume_folder, run, shared


def main(folder: Path, evalset: Path, out: Path) -> None:
    origin, model = read_origin(folder), load_model(folder)
    decoding = in_words(param("recipes.{recipe}.decode"), origin["summary_words"]) | {"precision": param("precision")}
    store = Store(root=shared("features"), budget_gb=param("features_gb"))
    system = CopyNetSystem(model, parse(SavedDecoding, decoding, "decode"), store)
    config, embedding = model.config, origin["embedding"]
    rung = "fine-tuned encoder" if config.fine_tuned else "no pretraining" if embedding == "plain" else "frozen"
    about = matrix_cell(config.encoder, embedding) | {key: origin[key] for key in ("dataset", "seed", "train_pairs")}
    about |= {"variant": f"{origin['dataset']}-{config.encoder}-{embedding}", "rung": rung}
    articles = JsonLines(evalset / "articles.jsonl")
    with resume_folder(decoding, articles.path, *(folder / name for name in (CONFIG, VOCABULARY, WEIGHTS))) as journal:
        write_run(system, Run(kind="copynet", role="trained", **about), articles, journal, out)
    # Release 0.1.0 would refuse a folder that names `guard`.
    write_json(folder / DECODING, system.settings.model_dump(exclude=None if system.settings.guard else {"guard"}))


if __name__ == "__main__":
    run(main)
