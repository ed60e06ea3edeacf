"""`copysum score` and `copysum compare`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from copysum.cli.convert import EncodingOption
from copysum.errors import UserError, note
from copysum.evaluation.measures import DEFAULT_NLI, MEASURES
from copysum.storage.files import write_jsonl
from copysum.text.languages import lacks

if TYPE_CHECKING:
    from copysum.evaluation.prediction_files import ScoredFile

LanguageOption = Annotated[str, typer.Option(help="A language code such as en, de or fr. It chooses the stemmer.")]
TokenizeOption = Annotated[
    bool, typer.Option("--tokenize", help="Split words and sentences as the pipeline does before taking ROUGE.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
ReferencesArgument = Annotated[
    Path | None, typer.Argument(help="The references, if they stand apart: one a line, or JSON Lines with `summary`.")
]
DocumentsOption = Annotated[
    Path | None, typer.Option(help="The documents, if they stand apart: one a line, or JSON Lines with `document`.")
]
EntailmentOption = Annotated[
    bool, typer.Option("--entailment", help="Also ask an NLI model whether each sentence follows from the document.")
]
ModelOption = Annotated[
    str | None,
    typer.Option(help="The NLI model, a name on the hub or a folder. Implies --entailment.", show_default=DEFAULT_NLI),
]


def score(
    file: Annotated[Path, typer.Argument(help="JSON Lines, or one summary a line; - reads standard input.")],
    language: LanguageOption = "en",
    tokenize: TokenizeOption = False,
    per_article: Annotated[Path | None, typer.Option(help="Also write each article's scores here.")] = None,
    as_json: JsonOption = False,
    references: ReferencesArgument = None,
    documents: DocumentsOption = None,
    entailment: EntailmentOption = False,
    entailment_model: ModelOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Score predictions: ROUGE against the references, support in the documents, and what the summaries are made of.

    A record holds `prediction`, with one sentence a line. ROUGE needs its `reference`, or a list of `references`.
    Support, the copy rates and the lead controls need its `document`.

    \b
    Examples:
      copysum score predictions.jsonl --per-article scores.jsonl
      copysum score test.hypo test.target --documents test.source --entailment
      copysum score vorhersagen.jsonl.gz --language de --tokenize --json
    """
    inputs = [path.resolve() for path in (file, references, documents) if path]
    if per_article and (str(per_article) == "-" or (per_article.exists() and not per_article.is_file())):
        raise UserError(f"--per-article {per_article}: name a plain file")
    if per_article and per_article.resolve() in inputs:
        raise UserError(f"--per-article {per_article}: name a file other than the predictions, references or documents")
    model = entailment_model or (DEFAULT_NLI if entailment else None)
    scores = _score_files([file], language, tokenize, references, documents, encoding, model)[0].scores
    if per_article:
        write_jsonl(per_article.resolve(), scores.rows())
    summary = scores.summary()
    summary |= {name: summary.get(name) for name in ("copy_rate", "copy_rate_1")}
    print(json.dumps(summary, indent=2) if as_json else _table(summary))


def _score_files(
    files: list[Path],
    language: str,
    tokenize: bool,
    references: Path | None,
    documents: Path | None,
    encoding: str | None,
    model: str | None,
) -> list["ScoredFile"]:
    from copysum.evaluation.evaluate import start_scorers
    from copysum.evaluation.prediction_files import score_file

    paths = [path for path in (*files, references, documents) if path]
    for path in paths:
        if str(path) != "-":
            path.stat()  # before a model is fetched
    read_twice = [path for path in (references, documents) if path and len(files) > 1 and not path.is_file()]
    if read_twice or paths.count(Path("-")) > 1:
        name = read_twice[0] if read_twice else "standard input"
        raise UserError(f"{name} would be read twice, which a pipe cannot be: save it as a file")
    if remark := lacks(language):
        note(remark)
    scorers = start_scorers({"entailment": model})
    return [score_file(file, language, tokenize, True, references, documents, encoding, scorers) for file in files]


def _table(summary: dict[str, Any]) -> str:
    def cell(key: str, width: int, decimals: int = 2) -> str:
        value = summary.get(key)
        return " " * width if value is None else f"{value:{width}.{decimals}f}"

    intervals = {name: f"{low:.2f} to {high:.2f}" for name, (low, high) in summary["intervals"].items()}
    rouge = [name for name in intervals if f"{name}_recall" in summary]
    opening = "opening" if "opening_rouge1" in summary else ""
    lines = [f"{'':16}{'F1':>7}{'95% interval':>18}{'precision':>11}{'recall':>8}{opening:>9}"] if rouge else []
    for name in rouge:
        cells = cell(f"{name}_precision", 11) + cell(f"{name}_recall", 8) + cell(f"opening_{name}", 9)
        lines.append(f"{name:16}{cell(name, 7)}{intervals.pop(name):>18}{cells}")
    interval_heading = f"{'95% interval':>18}" if intervals else ""
    lines += ["", f"{'':16}{'system':>7}{interval_heading}{'references' if rouge else '':>12}"]
    for name, measure in MEASURES.items():
        if name not in rouge and summary.get(name) is not None:
            places, interval = measure.stored_decimals, intervals.get(name, "").rjust(len(interval_heading))
            lines.append(f"{name:16}{cell(name, 7, places)}{interval}{cell(f'reference_{name}', 12, places)}")
    lines.append("")
    if opening:
        lines.append("opening: the F1 of the article's first words, as many as the system wrote")
    lines += [f"articles: {summary['articles']:,}", f"signature: {summary['signature']}"]
    return "\n".join(line.rstrip() for line in lines).lstrip("\n")


def compare(
    file_a: Annotated[Path, typer.Argument(help="One system's predictions, as `copysum score` reads them.")],
    file_b: Annotated[Path, typer.Argument(help="Another's, on the same articles in any order.")],
    language: LanguageOption = "en",
    tokenize: TokenizeOption = False,
    as_json: JsonOption = False,
    references: ReferencesArgument = None,
    documents: DocumentsOption = None,
    shared: Annotated[bool, typer.Option("--shared", help="Compare only the ids that stand in both files.")] = False,
    entailment: EntailmentOption = False,
    entailment_model: ModelOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Test whether two systems differ in ROUGE or support: A less B, its 95% interval, and a paired permutation test.

    \b
    Examples:
      copysum compare data/runs/first20/predictions.jsonl data/runs/lead1/predictions.jsonl data/evalset/articles.jsonl
      copysum compare new.hypo old.hypo test.target
      copysum compare new.jsonl old.jsonl --shared --json
    """
    from copysum.evaluation.prediction_files import compare_files

    model = entailment_model or (DEFAULT_NLI if entailment else None)
    a, b = _score_files([file_a, file_b], language, tokenize, references, documents, encoding, model)
    result = compare_files(a, b, shared)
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
