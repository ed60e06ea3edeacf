"""Lists and ranges, as a sentence has them."""

_NAMED = 3  # of a longer list


def listed(names: list[str]) -> str:
    if len(names) > _NAMED + 1:
        names = [*names[:_NAMED], f"{len(names) - _NAMED} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def span(values: list[float], form: str) -> str:
    return " to ".join(dict.fromkeys([form.format(min(values)), form.format(max(values))]))
