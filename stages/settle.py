"""Pin an entry of `models` or `methods`: its defaults, its hub model's version, and the code that its kind runs.

The entry's runs depend on these files alone, so an edit to another kind leaves them as they are. The `decode` keys
stand apart, so that changing them retrains nothing.
"""

from pathlib import Path

from copysum.storage.files import write_json
from copysum.systems.kinds import Method, ModelEntry
from copysum.systems.stamp import code_stamp
from stages.context import run, section


def main(key: str, out: Path) -> None:
    entry = section(ModelEntry if key.startswith("models.") else Method, key).pinned()
    settings = entry.model_dump(mode="json")
    write_json(out / "decode.json", {"settings": {"decode": settings.pop("decode")} if "decode" in settings else {}})
    write_json(out / "train.json", {"settings": settings, "code": code_stamp(entry.kind, entry.selects)})


if __name__ == "__main__":
    run(main)
