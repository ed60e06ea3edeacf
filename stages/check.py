"""Validate params.yaml, and link the files that it names. All other stages come after `out`, which never changes."""

import subprocess
from pathlib import Path

from copysum.errors import note
from copysum.project.local import expand_home, write_links
from copysum.project.params import idle_changes, parse_params, read_yaml
from copysum.storage.files import write_text
from stages.context import run


def main(out: Path, links: Path) -> None:
    values = read_yaml(Path("params.yaml").read_bytes())
    parse_params(values)
    committed = subprocess.run(["git", "show", "HEAD:./params.yaml"], capture_output=True)
    for warning in idle_changes(committed.stdout, values):
        note(f"warning: {warning}")
    write_links(expand_home(values), links)
    write_text(out, "params.yaml is valid\n")


if __name__ == "__main__":
    run(main)
