"""Summarize the evaluation articles with one trained entry of `systems`."""

from pathlib import Path

from copysum.storage.files import JsonLines, read_json, write_json
from copysum.systems.kinds import load_system
from copysum.systems.system import CONFIG, DECODING, Run, read_origin, write_run
from stages.context import param, resume_folder, run


def main(folder: Path, settled: Path, evalset: Path, out: Path) -> None:
    origin, decoding = read_origin(folder), read_json(settled) | {"precision": param("precision")}
    write_json(folder / DECODING, decoding)
    system, articles = load_system(folder, {}), JsonLines(evalset / "articles.jsonl")
    about = {
        "variant": f"{origin['dataset']}-{origin['system']}",
        "family": system.settings.kind,
        "series": origin["system"],
    }
    about |= {key: origin[key] for key in ("dataset", "seed", "train_pairs")} | system.settings.describe(
        origin["corpus"]
    )
    with resume_folder(decoding, articles.path, folder / CONFIG, folder / "model.safetensors") as journal:
        write_run(system, Run(role="trained", **about), articles, journal, out)


if __name__ == "__main__":
    run(main)
