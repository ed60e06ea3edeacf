"""What a probe is asked and what it answers, and starting one."""

import subprocess
import sys
from pathlib import Path
from typing import Literal

from copysum.errors import UserError
from copysum.project import exps, workspace
from copysum.settings import Language, Precision, Settings, parse
from copysum.storage.files import Record, read_json, write_json

JOB, RESULT = "job.json", "measured.json"


class Job(Settings):
    catalogue: Literal["recipes", "models", "methods", "entailment"]  # `recipes` stands for a CopyNet
    settings: Record
    language: Language
    precision: Precision
    records: list[Record]  # a sample of the corpus
    corpus: int  # its training pairs,
    train: int  # those that are trained on,
    articles: int  # and the articles that are scored
    cpu_time: bool


class Measured(Settings):
    """In seconds for one pair or article, and in bytes."""

    start: float = 0  # of the process, until the model is ready
    first_epoch: float = 0  # which also prepares the pairs
    later_epoch: float = 0
    embed: float = 0
    summary: float = 0
    loss: float = 0
    model_bytes: int = 0
    vector_bytes: float = 0  # of one pair
    memory: int = 0
    gpu_memory: int = 0


def probe(root: Path, name: str, job: Job, variables: dict[str, str]) -> Measured:
    """`variables` give the process its share of the machine."""
    with exps.scratch_folder(root) as scratch:
        write_json(Path(scratch, JOB), job.model_dump(mode="json"))
        command = [sys.executable, "-m", "copysum.estimate.probe", scratch]
        environment = workspace.environment() | variables
        ended = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True, errors="replace")
        if ended.returncode == -9:
            raise UserError(f"{name} was killed in its first steps, as happens when the machine runs out of memory")
        if ended.returncode:
            cause = (ended.stderr.strip().splitlines() or [f"it ended with code {ended.returncode}"])[-1]
            raise UserError(f"{name} could not be measured: {cause.removeprefix('error: ')}")
        return parse(Measured, read_json(Path(scratch, RESULT)), RESULT)
