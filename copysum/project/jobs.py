"""A study's runs side by side, on DVC's queue.

First the stages that runs share are run once. Then each run is a task of the queue, which leaves its outputs in DVC's
run cache. The experiments themselves come last and only restore them, so they are the same with any number of jobs.
"""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from time import monotonic, sleep
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from copysum.errors import UserError, note
from copysum.project import exps
from copysum.project.following import Follower, Screen, duration, follow, group, stage_names, start_dvc, stop
from copysum.project.machine import Machine
from copysum.project.params import FREE_IN_A_MERGE
from copysum.project.study import Plan, run_experiment

PREFIX = "copysum-job-"
SHARED = ("check", "download", "tokenize", "vocab", "vectors", "subset", "evalset", "embed", "settle")


@dataclass
class Job:
    plan: Plan
    run: str
    needed_by: list[str] = field(default_factory=list)  # the plans that hold this very run
    problem: str = ""

    @property
    def title(self) -> str:
        return f"{self.plan.label}: {self.run}" if self.plan.label else self.run


def run_plans(root: Path, plans: Sequence[Plan], jobs: int | None = None) -> dict[str, str]:
    """Run the experiments, and return what went wrong by the name of each that failed. `jobs` suits the machine."""
    screen, problems, work = Screen(), {}, find_jobs(plans)
    with exps.studying(root):
        if len(work) > 1 and jobs != 1 and len(shares := shares_of(plans, len(work), jobs)) > 1:
            with _queue(root, needed=jobs is not None) as repo:
                if repo:
                    problems = _side_by_side(root, repo, work, shares, screen)
        waiting = [plan for plan in plans if plan.name not in problems]
        for number, plan in enumerate(waiting, 1):
            screen.say(f"Experiment {plan.name}" + (f" ({number} of {len(waiting)})" if len(waiting) > 1 else ""))
            try:
                run_experiment(root, plan, screen)
            except UserError as error:
                problems[plan.name] = str(error)
    return problems


def find_jobs(plans: Sequence[Plan]) -> list[Job]:
    """The distinct runs that are worth a task: all but the baselines that follow a rule."""
    jobs: dict[tuple[str, str], Job] = {}
    for plan in plans:
        settings, methods = plan.params.model_dump_json(exclude={*FREE_IN_A_MERGE}), plan.params.methods
        for run in plan.runs:
            if run not in plan.params.baselines or getattr(methods[run], "model", None):
                jobs.setdefault((run, settings), Job(plan, run)).needed_by.append(plan.name)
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


@contextmanager
def _queue(root: Path, needed: bool) -> Iterator[Any]:
    """DVC's repository, with a queue that holds nothing of ours before or after. None if the queue is in use."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    lock = FileLock(root / ".dvc" / "tmp" / "jobs.lock", blocking=False)
    try:
        with chdir(root), Repo(str(root)) as repo:
            queue = repo.experiments.celery_queue
            with suppress(Timeout):
                lock.acquire()
            others = [entry for entry in (*queue.iter_queued(), *queue.iter_active()) if not _is_ours(entry)]
            if lock.is_locked and not others:
                _clear(root, queue)
                try:
                    yield repo
                finally:
                    _clear(root, queue)
            elif needed:
                raise UserError("DVC's queue is in use (see `dvc queue status`): let it finish, or use --jobs 1")
            else:
                yield None
    except DvcException as error:
        raise UserError(f"dvc failed: {error}") from None
    finally:
        lock.release()


def _is_ours(entry: Any) -> bool:
    return (entry.name or "").startswith(PREFIX)


def _clear(root: Path, queue: Any) -> None:
    from dvc.repo.experiments.queue.remove import remove_tasks

    # DVC's own commands cannot remove a task whose worker was killed, and `dvc exp run --run-all` would wait for it.
    begun = [(message, entry) for message, entry in queue._iter_processed() if _is_ours(entry)]
    for message, _ in begun:  # removing a task fails unless it has a result
        queue.celery.backend.mark_as_revoked(message.headers["id"])
    ours = [entry for _, entry in (*queue._iter_queued(), *begun) if _is_ours(entry)]
    remove_tasks(queue, ours)
    for entry in ours:
        del queue.proc[entry.stash_rev]
    exps.forget(root, f"{PREFIX}*")


def _side_by_side(
    root: Path, repo: Any, work: list[Job], shares: list[dict[str, str]], screen: Screen
) -> dict[str, str]:
    problems: dict[str, str] = {}
    for plan in {job.plan.name: job.plan for job in work}.values():
        screen.say(f"The stages that the runs of {plan.name} share")
        stages = [stage for stage in stage_names(root, plan.params.model_dump()) if group(stage) in SHARED]
        try:
            follow(root, [*plan.arguments(f"{PREFIX}{uuid4().hex}"), *stages], stages, plan.name, screen)
        except UserError as error:
            problems[plan.name] = str(error)
    if work := [job for job in work if job.plan.name not in problems]:
        screen.say(f"{len(work)} runs, {len(shares)} at a time, each on {shares[0]['OMP_NUM_THREADS']} thread(s)")
        tasks = {_put(root, repo, job): job for job in work}
        with _workers(root, shares) as workers:
            _watch(root, repo.experiments.celery_queue, tasks, workers, screen)
    for name in {name for job in work if job.problem for name in job.needed_by}:
        problems[name] = "\n".join(job.problem for job in work if job.problem and name in job.needed_by)
    return problems


def _put(root: Path, repo: Any, job: Job) -> str:
    """Queue the stages up to a run's score, and return the task's id."""
    from dvc.repo import lock_repo

    stages = stage_names(root, job.plan.params.model_dump())
    targets = [stage for stage in stages if stage.startswith("score") and stage.endswith(f"@{job.run}")]
    overrides = {"params.yaml": job.plan.overrides} if job.plan.overrides else {}
    with lock_repo(repo):
        queue, name = repo.experiments.celery_queue, f"{PREFIX}{uuid4().hex}"
        return repo.experiments.queue_one(queue, targets=targets, params=overrides, name=name).stash_rev


@contextmanager
def _workers(root: Path, shares: list[dict[str, str]]) -> Iterator[list["subprocess.Popen[str]"]]:
    """`dvc queue start` would give all workers the same GPUs, and leave them running after Ctrl-C."""
    with (root / "data" / "logs" / "workers.log").open("wb") as log:
        names = (f"{PREFIX}{uuid4().hex}@localhost" for _ in shares)
        workers = [start_dvc(root, ["exp", "queue-worker", next(names)], log, share) for share in shares]
    try:
        yield workers
        for worker in workers:
            worker.terminate()  # it first tidies up after its last task
        for worker in workers:
            with suppress(subprocess.TimeoutExpired):
                worker.wait(timeout=120)
    finally:
        for worker in workers:
            if worker.poll() is None:
                stop(worker)


def _watch(
    root: Path, queue: Any, tasks: dict[str, Job], workers: list["subprocess.Popen[str]"], screen: Screen
) -> None:
    """Wait for the tasks, with a line for each that ends."""
    waiting, seconds = dict(tasks), []
    running: dict[str, tuple[Follower, float]] = {}
    offsets = dict.fromkeys(tasks, 0)
    while waiting:
        sleep(0.5)
        alive = any(worker.poll() is None for worker in workers)
        for task, job in list(waiting.items()):
            if process := queue.proc.get(task):
                if task not in running:
                    log = root / "data" / "logs" / f"{job.plan.name}@{job.run}.log"
                    running[task] = Follower(log, screen), monotonic()
                offsets[task] += _feed(running[task][0], Path(process.stdout), offsets[task])
            if process and process.returncode is not None:
                follower, began = running.pop(task)
                job.problem = follower.problem() if process.returncode else ""
                seconds.append(monotonic() - began)
                outcome = "failed" if job.problem else duration(seconds[-1])
                screen.say(f"[{len(seconds)}/{len(tasks)}] {job.title:40} {outcome:>8}")
            elif alive:
                continue
            else:
                job.problem = f"{job.run} was not run, as the workers ended (log: {root / 'data/logs/workers.log'})"
            del waiting[task]
        status = [f"{follower.stage} {follower.progress}".strip() for follower, _ in running.values()]
        if seconds and waiting:
            spent = sum(min(monotonic() - began, fmean(seconds)) for _, began in running.values())
            left = (len(waiting) * fmean(seconds) - spent) / min(len(workers), len(waiting))
            status.insert(0, f"about {duration(left)} left")
        screen.status(f"[{len(seconds)}/{len(tasks)}] {' | '.join(status)}")
    screen.status("")


def _feed(follower: Follower, output: Path, offset: int) -> int:
    """Pass on the whole lines that follow `offset`, and return their length in bytes."""
    with output.open("rb") as file:
        file.seek(offset)
        lines, end, _ = file.read().rpartition(b"\n")
    for line in lines.decode(errors="replace").splitlines():
        follower.read(line)
    return len(lines + end)
