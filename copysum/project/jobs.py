"""Running a study's experiments in clones of a snapshot, with several runs side by side.

First the stages that runs share are run once. Then each run is a job in a clone of its own, which leaves its outputs in
DVC's cache. The experiments themselves come last and only restore them, so they are the same with any number of jobs.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from time import monotonic

from copysum.errors import UserError, note
from copysum.project.dag import PREPARING, group, stage_names
from copysum.project.following import Repro, Screen, duration
from copysum.project.machine import Machine
from copysum.project.params import FREE_IN_A_MERGE
from copysum.project.run_spec import RunSpec
from copysum.project.snapshot import Snapshot
from copysum.project.study import Plan

SHARED = ("download", *PREPARING, "settle", "settle_extra")


@dataclass
class Job:
    plan: Plan
    run: RunSpec
    needed_by: list[str] = field(default_factory=list)  # the plans that hold this very run

    @property
    def title(self) -> str:
        return f"{self.plan.label}: {self.run.name}" if self.plan.label else self.run.name


def find_jobs(plans: Sequence[Plan]) -> list[Job]:
    """The distinct runs that are worth a job: all but the baselines that follow a rule."""
    jobs: dict[tuple[str, str], Job] = {}
    for plan in plans:
        settings = plan.params.model_dump_json(exclude={*FREE_IN_A_MERGE})
        for run in plan.params.runs():
            if run.role != "baseline" or getattr(run.settings, "model", None):
                jobs.setdefault((run.name, settings), Job(plan, run)).needed_by.append(plan.name)
    return list(jobs.values())


def shares_of(plans: Sequence[Plan], runs: int, jobs: int | None) -> list[dict[str, str]]:
    """The environment of each worker."""
    if any(plan.params.distributed.machines > 1 for plan in plans):
        if jobs:
            raise UserError("--jobs does not go with distributed.machines, whose machines train each run together")
        return []
    machine, processes = Machine.here(), max(plan.params.distributed.processes for plan in plans)
    count = min(runs, jobs or min(machine.default_jobs(plan.params) for plan in plans))
    if count > min(machine.jobs_that_fit(plan.params) for plan in plans):
        note(f"warning: {count} jobs may not fit into the {machine.free_gb:.0f} GB of memory that are free")
    return [machine.share(job, count, processes) for job in range(count)]


class Runner:
    """A failure ends only the experiments that need the failed stage. DVC keeps all that has run."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.screen = snapshot, Screen()
        self.problems: dict[str, list[str]] = {}  # by the name of the experiment

    def finish(self, plans: Sequence[Plan], jobs: int | None = None) -> Iterator[tuple[Plan, Path]]:
        """Each experiment that succeeds, with its clone, which lasts until the next. `jobs` suits the machine."""
        work = find_jobs(plans)
        if len(work) > 1 and jobs != 1 and len(shares := shares_of(plans, len(work), jobs)) > 1:
            for plan in {job.plan.name: job.plan for job in work}.values():
                self.screen.say(f"The stages that the runs of {plan.name} share")
                with self.snapshot.clone(plan) as clone:
                    self._follow(plan, clone, shared_only=True)
            self._side_by_side([job for job in work if job.plan.name not in self.problems], shares)
        waiting = [plan for plan in plans if plan.name not in self.problems]
        for number, plan in enumerate(waiting, 1):
            self.screen.say(f"Experiment {plan.name}" + (f" ({number} of {len(waiting)})" if len(waiting) > 1 else ""))
            with self.snapshot.clone(plan) as clone:
                self._follow(plan, clone, shared_only=False)
                if plan.name not in self.problems:
                    yield plan, clone

    def _follow(self, plan: Plan, clone: Path, shared_only: bool) -> None:
        stages = stage_names((clone / "dvc.yaml").read_bytes(), plan.values)
        shared = [stage for stage in stages if group(stage) in SHARED]
        arguments, stages = (shared, shared) if shared_only else (["--keep-going"], stages)
        try:
            self._repro(plan.name).follow(clone, arguments, self._variables(plan), stages)
        except UserError as error:
            self.problems[plan.name] = [str(error)]

    def _side_by_side(self, work: list[Job], shares: list[dict[str, str]]) -> None:
        self.screen.say(f"{len(work)} runs, {len(shares)} at a time, each on {shares[0]['OMP_NUM_THREADS']} thread(s)")
        free = SimpleQueue[dict[str, str]]()
        for share in shares:
            free.put(share)

        def timed(job: Job, repro: Repro) -> float:
            share, began = free.get(), monotonic()
            try:
                with self.snapshot.clone(job.plan) as clone:
                    repro.run(clone, [job.run.stages[-1]], self._variables(job.plan) | share)
            finally:
                free.put(share)
            return monotonic() - began

        repros = [self._repro(f"{job.plan.name}@{job.run.name}") for job in work]
        with ThreadPoolExecutor(len(shares)) as pool:
            try:
                waiting = {pool.submit(timed, *pair): pair for pair in zip(work, repros, strict=True)}
                while waiting:
                    for future in wait(waiting, timeout=0.5, return_when=FIRST_COMPLETED).done:
                        job, _ = waiting.pop(future)
                        try:
                            outcome = duration(future.result())
                        except UserError as error:
                            outcome = "failed"
                            for name in job.needed_by:
                                self.problems.setdefault(name, []).append(str(error))
                        self.screen.say(f"{outcome:>7}  {job.title}")
                    running = [
                        f"{repro.stage} {repro.progress}".strip() for _, repro in waiting.values() if repro.stage
                    ]
                    self.screen.status(f"[{len(work) - len(waiting)}/{len(work)}] {' | '.join(running)}")
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                for repro in repros:
                    repro.stop()
                self.screen.status("")

    def _repro(self, log: str) -> Repro:
        return Repro(self.snapshot.root / "data" / "logs" / f"{log}.log", self.screen)

    def _variables(self, plan: Plan) -> dict[str, str]:
        return self.snapshot.variables | {"DVC_EXP_NAME": plan.name}
