"""The base of every typed section of params.yaml."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError, model_validator

from copysum.errors import UserError

T = TypeVar("T")

# Names end up in paths and shell commands, and `-` joins the parts of a run's name.
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_]*$"
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
LANGUAGE_PATTERN = r"^[a-z]{2,3}([-_][A-Za-z0-9]{2,8})*$"
Language = Annotated[str, StringConstraints(pattern=LANGUAGE_PATTERN)]
Dropout = Annotated[float, Field(ge=0, lt=1)]
Split = Literal["train", "validation", "test"]
Precision = Literal["auto", "fp32", "bf16"]

# The value of a key under `local` that is not in use.
UNSET = "stages/unset"


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _true_is_not_one(cls, values: Any) -> Any:
        for key, value in values.items() if isinstance(values, dict) else ():
            field = cls.model_fields.get(key)
            if isinstance(value, bool) and field and bool not in (field.annotation, *get_args(field.annotation)):
                raise ValueError(f"{key} cannot be {str(value).lower()}")
        return values


def parse(kind: type[T], value: Any, where: str) -> T:
    """Validate `value`, or raise one line that names the first bad key. `where` says where the value is from."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise UserError(f"{where}: {_describe(error, value)}") from None


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested sections as one mapping with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def differing(mappings: Iterable[Mapping[str, Any]]) -> list[str]:
    """The dotted keys whose value is not the same in all `mappings`. A key that is left out equals one that is null."""
    flat = [flatten(mapping) for mapping in mappings]
    keys = dict.fromkeys(key for values in flat for key in values)
    return [key for key in keys if any(values.get(key) != flat[0].get(key) for values in flat)]


def _describe(error: ValidationError, value: Any) -> str:
    problems = error.errors()
    # A misspelt key is also a missing key, and the misspelling is the better hint.
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    key = _key(problem["loc"], value)
    match problem["type"]:
        case "extra_forbidden":
            return f"unknown key {key}"
        case "missing":
            return f"missing key {'.'.join(filter(None, [key, str(problem['loc'][-1])]))}"
        case "string_pattern_mismatch" if problem["ctx"]["pattern"] == NAME_PATTERN:
            return f"{key}: {problem['input']!r} is not a safe name: use letters, digits and _"
        case "string_pattern_mismatch" if problem["ctx"]["pattern"] == LANGUAGE_PATTERN:
            return f"{key}{key and ': '}{problem['input']!r:.80} is not a language code such as en, fr or pt-BR"
        case "value_error":
            return ": ".join(filter(None, [key, str(problem["ctx"]["error"])]))
    # A union fails once for each of its members.
    wanted = [p["msg"].removeprefix("Input should be ") for p in problems if _key(p["loc"], value) == key]
    return f"{key or 'value'}: got {problem['input']!r:.80}, expected {' or '.join(dict.fromkeys(wanted))}"


def _key(location: tuple[int | str, ...], value: Any) -> str:
    """The dotted key of an error, less the names of union members that pydantic mixes in."""
    parts = []
    for part in location:
        if (isinstance(value, dict) and part in value) or (isinstance(value, list) and isinstance(part, int)):
            parts.append(str(part))
            value = value[part]  # type: ignore[index]
    return ".".join(parts)
