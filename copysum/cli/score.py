"""`copysum score` and `copysum compare`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from copysum.errors import UserError
from copysum.evaluation.measures import MEASURES
from copysum.storage.files import write_jsonl

LanguageOption = Annotated[str, typer.Option(help="A language code such as en, de or fr. It chooses the stemmer.")]
TokenizeOption = Annotated[
    bool, typer.Option("--tokenize", help="Split words and sentences as the pipeline does before taking ROUGE.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def score(
    file: Annotated[Path, typer.Argument(help="JSON Lines, compressed or not; - reads standard input.")],
    language: LanguageOption = "en",
    tokenize: TokenizeOption = False,
    per_article: Annotated[Path | None, typer.Option(help="Also write each article's scores here.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Score predictions: ROUGE with 95% intervals, length, and copy, repetition, OOV and blank rates.

    A record holds `prediction` and `reference` (or `summary`), with one sentence a line.
    The copy rates and the lead controls need its `document` too.

    \b
    Examples:
      copysum score predictions.jsonl
      copysum score vorhersagen.jsonl.gz --language de --tokenize --json
      copysum score predictions.jsonl --per-article scores.jsonl
    """
    from copysum.evaluation.prediction_files import score_file

    if per_article and (per_article.is_dir() or per_article.resolve() == file.resolve()):
        raise UserError(f"--per-article {per_article}: name a file other than the predictions")
    scores = score_file(file, language, tokenize).scores
    if per_article:
        columns = scores.columns()
        write_jsonl(per_article, (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)))
    summary = {"copy_rate": None, "copy_rate_1": None} | scores.summary()
    print(json.dumps(summary, indent=2) if as_json else _table(summary))


def _table(summary: dict[str, Any]) -> str:
    def cell(key: str, width: int, decimals: int = 2) -> str:
        value = summary.get(key)
        return " " * width if value is None else f"{value:{width}.{decimals}f}"

    opening = "opening" if "opening_rouge1" in summary else ""
    lines = [f"{'':16}{'F1':>7}{'95% interval':>18}{'precision':>11}{'recall':>8}{opening:>9}"]
    for name, (low, high) in summary["intervals"].items():
        cells = cell(f"{name}_precision", 11) + cell(f"{name}_recall", 8) + cell(f"opening_{name}", 9)
        lines.append(f"{name:16}{cell(name, 7)}{f'{low:.2f} to {high:.2f}':>18}{cells}")
    lines += ["", f"{'':16}{'system':>7}{'references':>12}"]
    for name, measure in MEASURES.items():
        if not measure.tested and summary.get(name) is not None:
            places = measure.stored_decimals
            lines.append(f"{name:16}{cell(name, 7, places)}{cell(f'reference_{name}', 12, places)}")
    lines.append("")
    if opening:
        lines.append("opening: the F1 of the article's first words, as many as the system wrote")
    lines += [f"articles: {summary['articles']:,}", f"signature: {summary['signature']}"]
    return "\n".join(line.rstrip() for line in lines)


def compare(
    file_a: Annotated[Path, typer.Argument(help="One system's predictions, as `copysum score` reads them.")],
    file_b: Annotated[Path, typer.Argument(help="Another's, on the same articles in any order.")],
    language: LanguageOption = "en",
    tokenize: TokenizeOption = False,
    as_json: JsonOption = False,
) -> None:
    """Test whether two systems differ in ROUGE: A less B, its 95% interval, and a paired permutation test.

    \b
    Examples:
      copysum compare data/runs/mini-bilstm-minilm-1/predictions.jsonl data/runs/lead1/predictions.jsonl
      copysum compare new.jsonl old.jsonl --json
    """
    from copysum.evaluation.prediction_files import compare_files, score_file

    result = compare_files(*(score_file(file, language, tokenize, documents=False) for file in (file_a, file_b)))
    print(json.dumps(result, indent=2) if as_json else f"A: {file_a}\nB: {file_b}\n\n{_comparison(result)}")


def _comparison(result: dict[str, Any]) -> str:
    from copysum.evaluation.uncertainty import LEVEL

    lines = [f"{'':10}{'A':>7}{'B':>7}{'A - B':>8}{'95% interval':>19}{'p':>8}{'corrected':>11}"]
    for name, row in ((name, result[name]) for name in MEASURES if "p_value" in result.get(name, ())):
        interval = "{:+.2f} to {:+.2f}".format(*row["interval"])
        better = f"{'A' if row['difference'] > 0 else 'B'} is better"
        lines.append(
            f"{name:10}{row['a']:7.2f}{row['b']:7.2f}{row['difference']:+8.2f}{interval:>19}{row['p_value']:8.4f}"
            f"{row['p_corrected']:11.4f}  {better if row['p_corrected'] < LEVEL else 'no clear difference'}"
        )
    a, b = result["length"]["a"], result["length"]["b"]
    lines += [f"{'length':10}{a:7.2f}{b:7.2f}{a - b:+8.2f}", ""]
    return "\n".join([*lines, f"articles: {result['articles']:,}", f"signature: {result['signature']}"])
