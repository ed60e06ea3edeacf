"""Pin an entry of `models`, and set its `decode` keys apart, so that changing those retrains nothing."""

from pathlib import Path

from copysum.storage.files import write_json
from copysum.systems.kinds import ModelEntry
from stages.context import run, section


def main(name: str, out: Path) -> None:
    settings = section(ModelEntry, f"models.{name}").pinned().model_dump(mode="json")
    write_json(out / "decode.json", settings.pop("decode", {}))
    write_json(out / "train.json", settings)


if __name__ == "__main__":
    run(main)
