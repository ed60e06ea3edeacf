"""What the report shows, and how it tells settings apart."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, Literal

from pydantic import Field

from copysum.settings import UNSET, Settings

MAX_SAMPLES = 50
# The keys of params.yaml that choose runs, or how they are shown, and change none.
_NO_SETTINGS = ("matrix", "systems", "baselines", "references", "methods", "recipe", "recipes", "report", "studies")

Earlier = Literal["first", "previous"]


class ReportSettings(Settings):
    samples: int = Field(default=5, ge=0, le=MAX_SAMPLES)
    measure: Literal["rouge1", "rouge2", "rougeLsum"] = "rouge1"  # what the paired tests and the figures go by
    against: Earlier = "first"  # the experiment of a study that each later one is tested against


def local_name(params: dict[str, Any] | None) -> str:
    """The name of the user's file or folder, if the corpus is read from one."""
    path = (params or {}).get("local", {}).get("corpus", UNSET)
    return "" if path == UNSET else PurePath(path).name


def changed(one: Any, other: Any, key: str = "") -> Iterator[str]:
    """The dotted keys at which two parts of params.yaml differ. A key that is left out equals one that is off."""
    if isinstance(one or {}, dict) and isinstance(other or {}, dict):
        one, other = one or {}, other or {}
        for name in one | other:
            yield from changed(one.get(name), other.get(name), f"{key}.{name}" if key else name)
    elif one != other:
        yield key


def changed_settings(one: dict[str, Any] | None, other: dict[str, Any] | None) -> list[str]:
    """The settings in which two experiments differ, if the params of both are known."""

    def in_use(params: dict[str, Any]) -> dict[str, Any]:
        return {key: params[key] for key in params if key not in _NO_SETTINGS} | params["recipes"][params["recipe"]]

    return list(changed(in_use(one), in_use(other))) if one and other else []
