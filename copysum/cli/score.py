"""`copysum score` and `copysum compare`."""

import inspect
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from copysum.cli.convert import EncodingOption
from copysum.errors import UserError, note
from copysum.evaluation.measures import MEASURES
from copysum.evaluation.uncertainty import LEVEL
from copysum.storage.files import write_jsonl
from copysum.text.languages import lacks

if TYPE_CHECKING:
    from copysum.evaluation.inputs import Inputs
    from copysum.evaluation.prediction_files import ScoredFile

LanguageOption = Annotated[str, typer.Option(help="A language code such as en, de or fr. It chooses the stemmer.")]
TokenizeOption = Annotated[
    bool, typer.Option("--tokenize", help="Split words and sentences as the pipeline does before taking ROUGE.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
ReferencesArgument = Annotated[
    Path | None, typer.Argument(help="The references, if they stand apart: records, a table, or one a line.")
]
DocumentsOption = Annotated[Path | None, typer.Option(help="The documents, if they stand apart, in the same forms.")]
KeyOption = Annotated[
    str | None, typer.Option(metavar="KEY", help="Its key or column, dotted if nested, in whichever file holds it.")
]
IdOption = Annotated[
    list[str] | None,
    typer.Option("--id", metavar="KEY", help="The ids' key or column. A second --id is for references and documents."),
]


def _with_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give the command --NAME and --NAME-model for each measure that needs a model."""
    options = [found for found in inspect.signature(command).parameters.values() if found.kind != found.VAR_KEYWORD]
    for name, measure in ((name, measure) for name, measure in MEASURES.items() if measure.model):
        switch = typer.Option(f"--{name}", help=f"Also take {measure.title}. {measure.about}")
        model = typer.Option(help=f"A name on the hub or a folder. Implies --{name}.", show_default=measure.model)
        keyword = inspect.Parameter.KEYWORD_ONLY
        options.append(inspect.Parameter(name, keyword, default=False, annotation=Annotated[bool, switch]))
        options.append(
            inspect.Parameter(f"{name}_model", keyword, default=None, annotation=Annotated[str | None, model])
        )
    command.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    return command


@_with_model_options
def score(
    file: Annotated[Path, typer.Argument(help="Records, a table, or one summary a line; - reads standard input.")],
    references: ReferencesArgument = None,
    documents: DocumentsOption = None,
    prediction: KeyOption = None,
    reference: KeyOption = None,
    document: KeyOption = None,
    ids: IdOption = None,
    language: LanguageOption = "en",
    tokenize: TokenizeOption = False,
    per_article: Annotated[Path | None, typer.Option(help="Also write each article's scores here.")] = None,
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
    **models: Any,
) -> None:
    """Score predictions: ROUGE against the references, support in the documents, and what the summaries are made of.

    A record holds `prediction`, with one sentence a line. ROUGE needs its `reference`, or a list of `references`.
    Support, the copy rates and the lead controls need its `document`. Two files that both have ids are paired by id.

    \b
    Examples:
      copysum score predictions.jsonl --per-article scores.jsonl
      copysum score test.hypo test.target --documents test.source --entailment
      copysum score batch.jsonl articles.csv --prediction response.body.choices.0.message.content
      copysum score vorhersagen.jsonl.gz --language de --tokenize --json
    """
    if per_article:
        _check_output(per_article, [path for path in (file, references, documents) if path])
    inputs = _inputs(
        references, documents, encoding, ids, prediction=prediction, reference=reference, document=document
    )
    (scored,) = _score_files([file], inputs, language, tokenize, models)
    if per_article:
        write_jsonl(per_article.resolve(), scored.scores.rows())
    summary = scored.scores.summary()
    summary |= {name: summary.get(name) for name in ("copy_rate", "copy_rate_1")}
    print(json.dumps(summary, indent=2) if as_json else _table(summary, scored.scores.fault))


def _inputs(
    references: Path | None, documents: Path | None, encoding: str | None, ids: list[str] | None, **keys: str | None
) -> "Inputs":
    from copysum.evaluation.inputs import Inputs

    first, second, *more = [*(ids or ()), None, None]
    if any(more):
        raise UserError("--id: give it once, or twice: for the predictions, and for the references and documents")
    return Inputs(references, documents, encoding, keys | {"id": first}, second)


def _check_output(output: Path, inputs: list[Path]) -> None:
    if str(output) == "-" or (output.exists() and not output.is_file()):
        raise UserError(f"--per-article {output}: name a plain file")
    for path in inputs if output.exists() else ():
        given = os.fstat(0) if str(path) == "-" else path.stat()
        if os.path.samestat(output.stat(), given) or path.resolve() in output.resolve().parents:
            raise UserError(f"--per-article {output}: name a file other than the predictions, references or documents")


def _score_files(
    files: list[Path], inputs: "Inputs", language: str, tokenize: bool, models: dict[str, Any]
) -> list["ScoredFile"]:
    from copysum.evaluation.evaluate import start_scorers
    from copysum.evaluation.prediction_files import score_file

    apart = [path for path in (inputs.references, inputs.documents) if path]
    piped = [path for path in (*files, *apart * len(files)) if str(path) == "-" or path.is_fifo()]
    for path in {*files, *apart} - {*piped}:
        path.stat()  # before a model is fetched
    if twice := [path for path in piped if piped.count(path) > 1]:
        name = "standard input" if str(twice[0]) == "-" else twice[0]
        raise UserError(f"{name} would be read twice, which a pipe cannot be: save it as a file")
    if remark := lacks(language):
        note(remark)
    scorers = start_scorers({name: models.get(f"{name}_model") or models.get(name) for name in MEASURES})
    scored = [score_file(file, language, tokenize, inputs, scorers, keep=len(files) > 1) for file in files]
    inputs.refuse_unused_keys()
    return scored


def _table(summary: dict[str, Any], fault: str) -> str:
    """The measures against the reference, then the others, each beside its parts and its control."""
    intervals = {name: f"{low:.2f} to {high:.2f}" for name, (low, high) in summary["intervals"].items()}
    blocks = []
    for against_reference in (True, False):
        rows = []
        for name, measure in MEASURES.items():
            if measure.needs_reference == against_reference and summary.get(name) is not None:
                beside = {part: f"{name}_{part}" for part in ("precision", "recall")}
                beside |= {"opening": f"opening_{name}", "references": f"reference_{name}"}
                row = {"": name, "system": f"{summary[name]:.{measure.stored_decimals}f}"}
                row |= {"95% interval": intervals[name]} if name in intervals else {}
                known = {title: summary[key] for title, key in beside.items() if summary.get(key) is not None}
                rows.append(row | {title: f"{value:.{measure.stored_decimals}f}" for title, value in known.items()})
        blocks += [_aligned(rows), ""] if rows else []
    if any(name.startswith("opening_") for name in summary):
        blocks.append("opening: the score of the article's first words, as many as the system wrote")
    blocks += [f"broken: this system {fault}"] if fault else []
    return "\n".join([*blocks, f"articles: {summary['articles']:,}", f"signature: {summary['signature']}"])


def _aligned(rows: list[dict[str, str]]) -> str:
    from tabulate import tabulate

    titles = dict.fromkeys(title for row in rows for title in row)
    sides = ["left" if title in ("", "finding") else "right" for title in titles]
    return tabulate(rows, "keys", "plain", disable_numparse=True, colalign=sides)


@_with_model_options
def compare(
    file_a: Annotated[Path, typer.Argument(help="One system's predictions, as `copysum score` reads them.")],
    file_b: Annotated[Path, typer.Argument(help="Another's, on the same articles in any order.")],
    references: ReferencesArgument = None,
    documents: DocumentsOption = None,
    prediction: KeyOption = None,
    reference: KeyOption = None,
    document: KeyOption = None,
    ids: IdOption = None,
    language: LanguageOption = "en",
    tokenize: TokenizeOption = False,
    shared: Annotated[bool, typer.Option("--shared", help="Compare only the ids that stand in both files.")] = False,
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
    **models: Any,
) -> None:
    """Test whether two systems differ in ROUGE or support: A less B, its 95% interval, and a paired permutation test.

    \b
    Examples:
      copysum compare data/runs/first20/predictions.jsonl data/runs/lead1/predictions.jsonl data/evalset/articles.jsonl
      copysum compare new.hypo old.hypo test.target
      copysum compare new.jsonl old.jsonl --shared --json
    """
    from copysum.evaluation.comparison import compare_files

    inputs = _inputs(
        references, documents, encoding, ids, prediction=prediction, reference=reference, document=document
    )
    a, b = _score_files([file_a, file_b], inputs, language, tokenize, models)
    result = compare_files(a, b, shared)
    names = [
        f"{side}: {file.path}" + (f" is broken: it {file.scores.fault}" if file.scores.broken else "")
        for side, file in (("A", a), ("B", b))
    ]
    print(json.dumps(result, indent=2) if as_json else "\n".join([*names, "", _comparison(result)]))


def _comparison(result: dict[str, Any]) -> str:
    rows = []
    for name, found in ((name, result[name]) for name in MEASURES if name in result):
        row = {"": name, "A": f"{found['a']:.2f}", "B": f"{found['b']:.2f}", "A - B": f"{found['a'] - found['b']:+.2f}"}
        if "p_value" in found:
            row["95% interval"] = "{:+.2f} to {:+.2f}".format(*found["interval"])
            row |= {"p": f"{found['p_value']:.4f}", "corrected": f"{found['p_corrected']:.4f}"}
            row["finding"] = _finding(found, result["broken"])
        rows.append(row)
    rows.sort(key=lambda row: "p" not in row)
    return f"{_aligned(rows)}\n\narticles: {result['articles']:,}\nsignature: {result['signature']}"


def _finding(found: dict[str, Any], broken: dict[str, bool]) -> str:
    ahead = "A" if found["difference"] > 0 else "B"
    if found["p_corrected"] >= LEVEL:
        return "no clear difference"
    if broken[ahead.lower()]:
        return f"{ahead} is ahead, but broken"
    if found.get("mostly_length"):
        return f"mostly length: {found['at_equal_length']:+.2f} at equal length"
    return f"{ahead} is better"
