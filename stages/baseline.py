"""A baseline's summaries of the evalset, in the form of a trained run's."""

from pathlib import Path

from copysum.storage.files import JsonLines, read_json
from copysum.systems.kinds import Method, system_class
from copysum.systems.system import Kind, Run, Task, write_run
from stages.context import param, resume_folder, run, section


def main(name: str, evalset: Path, out: Path) -> None:
    method: Kind = section(Method, f"methods.{name}").pinned()
    info, articles = read_json(evalset / "info.json"), JsonLines(evalset / "articles.jsonl")
    task = Task(info["language"], param("precision"))
    about = Run(role="baseline", variant=name, **method.describe(info.get("corpus", "")))
    with resume_folder(method.model_dump(mode="json"), task.language, task.precision, articles.path) as journal:
        write_run(system_class(method.kind).train(method, task), about, articles, journal, out)


if __name__ == "__main__":
    run(main)
