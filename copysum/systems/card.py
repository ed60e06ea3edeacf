"""A model folder's README.md, in the form of a Hugging Face model card."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from copysum.storage.files import Record, write_text
from copysum.systems.system import System

_CARD = """---
{header}---

# {name}

A summarizer of the kind `{kind}`, trained with copysum on {pairs:,} pairs of the corpus `{corpus}`, with seed {seed}.

```python
from copysum import Summarizer

Summarizer.load("path/to/this/folder").summarize("The text ...")
```

## Limits

{notes}
## Settings

```yaml
{settings}```
"""
_TERMS = "The licences of its corpus and of any pretrained model that it started from apply to it."


def write_card(folder: Path, system: System, origin: Record, notes: Sequence[str]) -> None:
    """`notes` are sentences on what a user of this model has to know."""
    settings, corpus = system.settings, origin.get("corpus", "")
    header = {"language": system.language, "pipeline_tag": "summarization", "tags": ["copysum"]}
    if (base := getattr(settings, "model", None)) and getattr(settings, "pretrained", True) and not Path(base).is_dir():
        header["base_model"] = base
    unranked = settings.describe(corpus).get("unranked")
    notes = [*notes, *([f"{unranked}, so its scores there flatter it."] if unranked else []), _TERMS]
    text = _CARD.format(
        header=yaml.safe_dump(header),
        name=origin.get("system", settings.kind),
        kind=settings.kind,
        pairs=origin.get("train_pairs", 0),
        corpus=corpus,
        seed=origin.get("seed"),
        notes="".join(f"- {note}\n" for note in notes),
        settings=yaml.safe_dump(
            settings.model_dump(mode="json", exclude={"decode"}), allow_unicode=True, sort_keys=False
        ),
    )
    write_text(folder / "README.md", text)
