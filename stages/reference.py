"""Train real AllenNLP on a subset, in its own environment, and let it summarize the evalset."""

import os
import shutil
import subprocess
from pathlib import Path
from statistics import median

from copysum.errors import UserError, note
from copysum.settings import Language, parse
from copysum.storage.files import JsonLines, Record, atomic, read_json, write_json, write_jsonl
from copysum.systems.copynet.settings import DecodeSettings, ModelSettings, in_words
from copysum.text.sentences import split_tokenized
from copysum.text.vocabulary import SPECIALS, Clipped, ClipSettings, Vocabulary
from copysum.training.settings import TrainSettings
from stages.context import param, resume_folder, run, section, shared

ROOT = Path(__file__).resolve().parents[1]
# In a text these are unknown words to us, and would be special tokens to AllenNLP.
RESERVED = {"@@PADDING@@", "@@UNKNOWN@@", "@start@", "@end@", "@COPY@"}
OURS_ALONE = {
    "model": ["dropout", "phrase_bonus", "tagger", "coverage_loss"],
    "train": ["average"],
    "decode": ["ban_unknown", "coverage_penalty", "select_words"],
}


def main(subset: Path, vocabulary_file: Path, evalset: Path, out: Path) -> None:
    python = allennlp_python()
    clip = section(ClipSettings, "recipes.{recipe}.clip")
    model = section(ModelSettings, "recipes.{recipe}.model")
    summary_words = median(map(len, Clipped(JsonLines(subset / "train.jsonl"), "summary", clip.target)))
    decode = parse(DecodeSettings, in_words(param("recipes.{recipe}.decode"), summary_words), "decode")
    train = section(TrainSettings, "recipes.{recipe}.train")
    recipe = {"model": model.model_dump(), "train": train.model_dump(), "decode": decode.model_dump()}
    if ignored := [f"{part}.{key}" for part, keys in OURS_ALONE.items() for key in keys if recipe[part][key]]:
        note(f"AllenNLP's CopyNet runs without {', '.join(ignored)}.")

    vocabulary, info = Vocabulary.load(vocabulary_file), read_json(subset / "info.json")
    words = [word for word in vocabulary.words[len(SPECIALS) :] if word not in RESERVED]
    target_words = words if model.target_words == "all" else words[: model.target_words]
    splits = [subset / "train.jsonl", subset / "validation.jsonl"]
    code = [ROOT / "reference" / name for name in ("allennlp_copynet.py", "allennlp_run.py")]
    with resume_folder(recipe, clip.model_dump(), vocabulary_file, *splits, *code) as work:
        write_json(work / "recipe.json", recipe)
        write_json(work / "words.json", {"source_words": words, "target_words": target_words})
        for split in splits:
            _write_pairs(JsonLines(split), clip, vocabulary, work / f"{split.stem}.tsv")
        if not (work / "model.tar.gz").exists():
            _call(python, "train", work)
        articles = JsonLines(evalset / "articles.jsonl")
        summaries = summarize(python, work, Clipped(articles, "document", clip.source), vocabulary)
        with atomic(out / "model.tar.gz") as temporary:
            shutil.copyfile(work / "model.tar.gz", temporary)
        records = (_record(*found, info["language"]) for found in zip(articles, summaries, strict=True))
        write_jsonl(out / "predictions.jsonl", records)
        write_json(out / "system.json", {"kind": "reference", "dataset": info["dataset"], "train_pairs": info["train"]})


def allennlp_python() -> Path:
    environment = Path(os.environ.get("COPYSUM_ALLENNLP") or shared("").parent / ".venv-allennlp").absolute()
    if not (environment / "bin" / "python").exists():
        raise UserError(
            f"AllenNLP's environment is not at {environment}: build it with `make reference` in copysum's"
            " repository, and set COPYSUM_ALLENNLP to it if you work elsewhere"
        )
    return environment / "bin" / "python"


def summarize(python: Path, work: Path, documents: Clipped, vocabulary: Vocabulary) -> list[list[str]]:
    """AllenNLP's summaries, by the model.tar.gz and recipe.json in `work`. An empty document gets an empty one."""
    sources = [_text(words, vocabulary) for words in documents]
    write_json(work / "sources.json", list(filter(None, sources)))
    _call(python, "predict", work)
    summaries = iter(read_json(work / "summaries.json"))
    return [next(summaries) if source else [] for source in sources]


def _text(words: list[str], vocabulary: Vocabulary) -> str:
    return " ".join(word.strip("@") if word in RESERVED else word for word in vocabulary.fold(words))


def _write_pairs(records: JsonLines, clip: ClipSettings, vocabulary: Vocabulary, path: Path) -> None:
    pairs = zip(Clipped(records, "document", clip.source), Clipped(records, "summary", clip.target), strict=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{_text(source, vocabulary)}\t{_text(target, vocabulary)}\n" for source, target in pairs)


def _record(article: Record, words: list[str], language: Language) -> Record:
    prediction = "\n".join(" ".join(sentence) for sentence in split_tokenized(words, language))
    return {"id": article["id"], "prediction": prediction, "reference": article["summary"]}


def _call(python: Path, task: str, work: Path) -> None:
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"}
    if code := subprocess.run([python, "-m", "reference.allennlp_run", task], cwd=work, env=environment).returncode:
        cause = "was killed, most likely for lack of memory" if code == -9 else f"failed with exit code {code}"
        raise UserError(f"AllenNLP {cause}")


if __name__ == "__main__":
    run(main)
