"""A baseline's summaries of the evalset, in the form of a trained run's."""

from collections.abc import Callable
from pathlib import Path

from copysum.errors import note
from copysum.storage.files import JsonLines, Record, read_json, read_jsonl, write_json, write_jsonl
from copysum.systems.baselines.extracts import first_sentences, first_words
from copysum.systems.baselines.kinds import Continuation, First, Lead, Method, Seq2Seq, TextRank
from stages.context import param, resume_folder, run, section

ARTICLES_PER_CHUNK = 4  # a generator takes seconds for each


def main(name: str, evalset: Path, out: Path) -> None:
    method: Method = section(Method, f"methods.{name}")  # type: ignore[arg-type]
    if isinstance(method, Continuation | Seq2Seq):
        generate(name, method, evalset, out)
    else:
        articles = read_jsonl(evalset / "articles.jsonl")
        write_jsonl(out / "predictions.jsonl", (record(a, extract(method, a["document"])) for a in articles))
    write_json(out / "system.json", {"kind": "baseline"})


def extract(method: Lead | First | TextRank, document: str) -> str:
    if isinstance(method, Lead):
        return first_sentences(document, method.sentences)
    if isinstance(method, First):
        return first_words(document, method.words)

    from copysum.systems.baselines.extracts import textrank

    return textrank(document, method.words)


def generate(name: str, method: Continuation | Seq2Seq, evalset: Path, out: Path) -> None:
    from copysum.hub.finding import resolve_revision

    revision = resolve_revision(method.model, method.revision)  # before the slow imports

    from copysum.compute.hardware import Hardware
    from copysum.storage.journal import resume_in_chunks
    from copysum.systems.baselines.generators import Continuer, Seq2SeqWriter

    note(f"{name}: {method.model} at revision {revision}")
    hardware = Hardware.choose(param("precision"))
    language = read_json(evalset / "info.json")["language"]
    summarize: Callable[[str], str]
    if isinstance(method, Continuation):
        summarize = Continuer(method, revision, language, hardware)
    else:
        summarize = Seq2SeqWriter(method, revision, language, hardware)
    articles = JsonLines(evalset / "articles.jsonl")

    def compute(indices: range) -> list[Record]:
        return [record(articles[index], summarize(articles[index]["document"])) for index in indices]

    with resume_folder(method.model_dump(), revision, hardware.bf16, language, articles.path) as folder:
        write_jsonl(
            out / "predictions.jsonl", resume_in_chunks(folder, len(articles), ARTICLES_PER_CHUNK, compute, name)
        )


def record(article: Record, prediction: str) -> Record:
    return {"id": article["id"], "prediction": prediction, "reference": article["summary"]}


if __name__ == "__main__":
    run(main)
