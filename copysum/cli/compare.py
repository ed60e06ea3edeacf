"""`copysum compare`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from copysum.cli.score import JsonOption, LanguageOption, TokenizeOption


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
    from copysum.evaluation.scoring import compare_files, score_file

    result = compare_files(*(score_file(file, language, tokenize, documents=False) for file in (file_a, file_b)))
    print(json.dumps(result, indent=2) if as_json else f"A: {file_a}\nB: {file_b}\n\n{_table(result)}")


def _table(result: dict[str, Any]) -> str:
    from copysum.evaluation.rouge import ROUGE
    from copysum.evaluation.uncertainty import LEVEL

    lines = [f"{'':10}{'A':>7}{'B':>7}{'A - B':>8}{'95% interval':>19}{'p':>8}{'corrected':>11}"]
    for name in ROUGE:
        row = result[name]
        interval = "{:+.2f} to {:+.2f}".format(*row["interval"])
        better = f"{'A' if row['difference'] > 0 else 'B'} is better"
        lines.append(
            f"{name:10}{row['a']:7.2f}{row['b']:7.2f}{row['difference']:+8.2f}{interval:>19}{row['p_value']:8.4f}"
            f"{row['p_corrected']:11.4f}  {better if row['p_corrected'] < LEVEL else 'no clear difference'}"
        )
    a, b = result["length"]["a"], result["length"]["b"]
    lines += [f"{'length':10}{a:7.2f}{b:7.2f}{a - b:+8.2f}", ""]
    return "\n".join([*lines, f"articles: {result['articles']:,}", f"signature: {result['signature']}"])
