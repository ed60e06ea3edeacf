"""What docs/architecture.md promises: a kind, a measure and a language each cost one record and one line in a table."""

import csv
from pathlib import Path
from typing import Literal

import yaml

from copysum import Summarizer
from copysum.evaluation.measures import MEASURES, Measure
from copysum.storage.files import read_json, write_json, write_jsonl
from copysum.systems.kinds import KINDS, Entry
from copysum.systems.system import Kind, System
from copysum.text.languages import LANGUAGES, Rules
from stages import context, download, evalset, plot, predict, score, settle, subset, tokenize, train


class Closing(Kind):
    kind: Literal["closing"]
    sentences: int = 1


class ClosingSystem(System):
    def summarize(self, articles, indices):
        lines = (articles[index]["document"].split("\n") for index in indices)
        return [{"prediction": "\n".join(own[-self.settings.sentences :])} for own in lines]


COMMAS = Measure("commas", "Commas in a summary.", lambda summary, document: summary.words.count(","))
TOY = Rules(stemmer="four-letters", make_stemmer=lambda: lambda word: word[:4], titles=frozenset({"sro"}))


def test_a_toy_kind_measure_and_language_reach_the_report(tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "closing", Entry(Closing, f"{__name__}:ClosingSystem"))
    monkeypatch.setitem(MEASURES, "commas", COMMAS)
    monkeypatch.setitem(LANGUAGES, "xx", TOY)

    params = yaml.safe_load((Path(__file__).parents[1] / "params.yaml").read_bytes())
    params |= {"corpus": "local", "systems": ["last"], "models": {"last": {"kind": "closing"}}, "baselines": []}
    params["matrix"]["dataset"], params["extra"]["system"] = ["mini"], []
    params["matrix"]["encoder"], params["local"]["corpus"], params["corpora"]["local"]["language"] = [], "mine", "xx"
    monkeypatch.setattr(context, "_params", lambda: params)
    monkeypatch.chdir(tmp_path)
    for split in ("train", "validation", "test"):
        text = "Alia {} {}. Sro. Zam kantas, dancas, saltas."
        records = [{"document": text.format(split, n), "summary": "Sro. Zam kantis, dancis, saltis."} for n in range(3)]
        write_jsonl(Path(f"mine/{split}.jsonl"), records)

    pairs, words, mini, articles, settled = map(Path, ["pairs", "words", "mini", "articles", "settled"])
    model, run = Path("models/mini-last-1"), Path("runs/mini-last-1")
    write_json(Path("corpus.json"), {"keep_overlap": False})
    download.main(Path("corpus.json"), pairs)
    tokenize.main(pairs, words)
    subset.main("mini", words, mini)
    evalset.main(words, articles)
    settle.main("models.last", settled)
    train.main(run.name, mini, model, run, settled / "train.json")
    predict.main(run.name, articles, run, model, settled / "train.json", settled / "decode.json")
    score.main(articles, run, Path("metrics.json"))
    plot.main(articles, Path("runs"), Path("plots"), Path("summary.json"))

    # The words match only by the language's stems, and the sentence is whole only by its titles.
    row = next(csv.DictReader(Path("plots/results.csv").read_text().splitlines()))
    assert (float(row["rouge1"]), float(row["commas"]), read_json(Path("metrics.json"))["commas"]) == (100, 2, 2)
    page = Path("plots/report.html").read_text()
    assert all(text in page for text in ("mini-last", "Commas in a summary.", "stem:four-letters"))
    assert Summarizer.load(model).summarize("Unu. Du.") == "Du."
