"""Does an imported model write what AllenNLP writes? Run in a workspace after the `reference` stage.

    python -m benchmarks.import_agreement data/runs/mini-allennlp/model.tar.gz data/tokenized/test.jsonl

Both search with a plain beam of 4 in fp32, on articles clipped as the recipe in params.yaml says. The last line is
JSON, and the exit code is 1 if under 99% of the summaries are the same.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from copysum.compute.hardware import CPU
from copysum.storage.files import JsonLines, write_json
from copysum.systems.allennlp.importing import import_allennlp
from copysum.systems.allennlp.system import summarize
from copysum.systems.copynet.settings import DecodeSettings
from copysum.systems.copynet.system import load_model, predict
from copysum.text.vocabulary import RecipeClip
from stages.context import run, section

WANTED_PERCENT = 99


def main(archive: Path, articles: Path) -> None:
    clip = section(RecipeClip, "recipes.{recipe}.clip")
    plain = DecodeSettings(max_length=clip.target, unknown_reads_source=True)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        import_allennlp(archive, work / "imported", source_words=clip.source)
        model = load_model(work / "imported")
        examples = model.examples(JsonLines(articles), CPU)
        shutil.copyfile(archive, work / "model.tar.gz")
        write_json(work / "recipe.json", {"decode": plain.model_dump()})
        theirs = summarize(work, examples.documents, model.vocabulary)
    ours = [found["prediction"].split() for found in predict(model, examples, range(len(examples)), plain, CPU)]

    different = [pair for pair in zip(theirs, ours, strict=True) if pair[0] != pair[1]]
    for their_words, our_words in different:
        print(f"AllenNLP: {' '.join(their_words)}\ncopysum:  {' '.join(our_words)}\n")
    same = len(ours) - len(different)
    # Agreement would say little of a model that writes the same for every article.
    print(json.dumps({"articles": len(ours), "same": same, "distinct_summaries": len(set(map(tuple, theirs)))}))
    sys.exit(100 * same < WANTED_PERCENT * len(ours))


if __name__ == "__main__":
    run(main)
