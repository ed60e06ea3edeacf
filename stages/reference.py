"""Train real AllenNLP on a subset, and let it summarize the evalset."""

from pathlib import Path
from statistics import median

from copysum.settings import parse
from copysum.storage.files import JsonLines, read_json
from copysum.systems.allennlp.system import AllenNLP, AllenNLPSystem, allennlp_python
from copysum.systems.copynet.settings import in_words
from copysum.systems.system import Run, Task, write_run
from copysum.text.vocabulary import Clipped, ClipSettings
from stages.context import param, resume_folder, run, section


def main(subset: Path, vocabulary: Path, evalset: Path, out: Path) -> None:
    allennlp_python()
    info, recipe = read_json(subset / "info.json"), param("recipes.{recipe}")
    training, validation = (JsonLines(subset / f"{split}.jsonl") for split in ("train", "validation"))
    words = median(map(len, Clipped(training, "summary", section(ClipSettings, "recipes.{recipe}.clip").target)))
    fields = {"kind": "allennlp", "vocabulary": str(vocabulary), "decode": in_words(recipe["decode"], words)}
    settings, articles = parse(AllenNLP, recipe | fields, "params.yaml"), JsonLines(evalset / "articles.jsonl")
    about = {"dataset": info["dataset"], "train_pairs": info["train"]}
    with resume_folder(recipe, vocabulary, training.path, validation.path) as work:
        system = AllenNLPSystem.train(settings, Task(info["language"], "fp32", training, validation, work=work))
        system.save(out, about)
        with resume_folder(work.name, articles.path) as journal:
            write_run(system, Run(kind="allennlp", role="reference", variant=out.name, **about), articles, journal, out)


if __name__ == "__main__":
    run(main)
