"""Make `check` run every time while the corpus has a linked subfolder, because DVC sees no change behind one.

A change to an output of `check` makes that stage due. It then writes the output anew, which makes this stage due.
"""

from pathlib import Path

from copysum.storage.files import read_json, write_json
from stages.context import run


def main(corpus: Path, links: Path) -> None:
    if read_json(corpus)["behind_links"]:
        write_json(links, read_json(links) | {"check again": True})


if __name__ == "__main__":
    run(main)
