"""Write down which code the recipe's CopyNet runs. The extractor's is part of it only if the recipe selects."""

from pathlib import Path

from copysum.storage.files import write_json
from copysum.systems.stamp import code_stamp
from copysum.text.vocabulary import RecipeClip
from stages.context import run, section


def main(out: Path) -> None:
    write_json(out, {"code": code_stamp("copynet", section(RecipeClip, "recipes.{recipe}.clip").select)})


if __name__ == "__main__":
    run(main)
