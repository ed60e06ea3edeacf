"""One run of the pipeline, as the params describe it. `Params.runs` lists them."""

from dataclasses import dataclass

from copysum.storage.files import Record
from copysum.systems.copynet.settings import CopyNetKind
from copysum.systems.runs import Role, Run
from copysum.systems.system import Kind


@dataclass(frozen=True)
class RunSpec:
    variant: str  # the name that its seeds share, such as mini-bilstm-plain
    role: Role
    settings: Kind
    steps: tuple[str, ...]  # the groups of dvc.yaml that have a stage of this run's name, in their order
    entry: str = ""  # its key under `models` or `methods`
    dataset: str = ""
    seed: int | None = None

    @property
    def name(self) -> str:
        return self.variant if self.seed is None else f"{self.variant}-{self.seed}"

    @property
    def stages(self) -> list[str]:
        return [f"{step}@{self.name}" for step in self.steps]

    def origin(self) -> Record:
        """What its model folder says of the params that it came from."""
        if isinstance(self.settings, CopyNetKind):
            return {"embedding": self.settings.embedding_name}
        return {"system": self.entry} if self.entry else {}

    def record(self, corpus: str, train_pairs: int | None = None) -> Run:
        about = {"role": self.role, "variant": self.variant, "dataset": self.dataset, "seed": self.seed}
        if self.role == "trained":
            about |= {"family": self.settings.kind, "series": self.entry}
        return Run.model_validate(about | {"train_pairs": train_pairs} | self.settings.describe(corpus))
