"""dvc.yaml has the runs of the params, and a stage reruns when code that can change its outputs does."""

import json
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
import safetensors.numpy
import yaml

from copysum.embeddings import store
from copysum.project.params import parse_params
from copysum.storage.files import fingerprint
from copysum.systems import stamp
from copysum.systems.kinds import KINDS
from stages.train import ENTRY_FILES, FILES
from tests.workspaces import call, edit

ROOT = Path(__file__).parents[1]
STAGES = {name: s for name, s in yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"].items() if "deps" in s}
CODE = ("copysum", "stages", "reference")
# These only check the params and hand them on.
PLUMBING = (*stamp.PLUMBING, "stages/context.py", "copysum/project/params.py", "copysum/systems/kinds.py")
# The same three modules serve every kind. A kind's own code is in the hash that a `settle` stage writes.
SHARED = ("stages/train.py", "stages/predict.py", "stages/settled.py")


def imports(file):
    files = (f"{name.replace('.', '/')}.py" for name in stamp.imports(ROOT / file))
    return {file for file in files if (ROOT / file).is_file()}


def reached(file, stop, seen=frozenset()):
    seen |= {file}
    for other in imports(file):
        if other not in seen and not other.startswith(stop):
            seen = reached(other, stop, seen)
    return seen


def code_deps(name):
    return tuple(dep for dep in STAGES[name]["deps"] if dep.startswith(CODE))


def entries(name):
    commands = STAGES[name]["cmd"]
    return [
        f"{line.split()[2].replace('.', '/')}.py" for line in ([commands] if isinstance(commands, str) else commands)
    ]


def test_the_stages_are_those_of_the_runs_that_the_params_list(tmp_path):
    for name in ("dvc.yaml", "params.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    edit(tmp_path, "systems=[extractor,lead]", "+models.lead={kind:lead}", "references=[allennlp]", "matrix.seed=[1,2]")
    edit(tmp_path, "extra.dataset=[tiny]")
    call(tmp_path, "dvc", "init", "--no-scm")
    stages = call(tmp_path, "dvc", "stage", "list", "--name-only").split()
    runs = parse_params(yaml.safe_load((tmp_path / "params.yaml").read_bytes())).runs()
    assert len(runs) == 2 * 2 * 2 * 2 + 2 * 2 * 2 + 2 + 2 + 2  # CopyNet, systems, extra, references, baselines
    of_runs = [name for name in stages if name.startswith(("train", "predict", "score", "baseline@", "reference"))]
    assert sorted(of_runs) == sorted(stage for run in runs for stage in run.stages)


# The outputs of `check` follow from the params alone.
@pytest.mark.parametrize("name", sorted(STAGES.keys() - {"check"}))
def test_deps_cover_what_a_stage_runs(name):
    used = set()
    for entry in entries(name):
        used |= {entry, "stages/settled.py"} if entry in SHARED else reached(entry, PLUMBING)
    assert [file for file in sorted(used) if not file.startswith(code_deps(name))] == []
    assert all((ROOT / dep).exists() for dep in code_deps(name))


@pytest.mark.parametrize("file", ["report/write.py", "storage/downloads.py", "hub/lookup.py", "cli/main.py"])
def test_what_cannot_change_a_model_retrains_nothing(file):
    assert (ROOT / "copysum" / file).is_file()
    due = {name for name in STAGES if f"copysum/{file}".startswith(code_deps(name))}
    assert due <= {"plot", "settle", "settle_recipe", "settle_extra", "settle_baseline"}
    assert f"copysum/{file}" not in stamp.code_of(*(kind.system.partition(":")[0] for kind in KINDS.values()))


def test_an_edit_to_one_kind_changes_its_stamp_and_no_other(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "copysum", tmp_path / "copysum", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(stamp, "ROOT", tmp_path)
    kinds = ["copynet", "extractor", "seq2seq", "lead"]

    def changed_by(file):
        before = {kind: stamp.code_stamp(kind) for kind in kinds}
        with (tmp_path / "copysum" / file).open("a") as code:
            code.write("EDITED = True\n")
        return [kind for kind in kinds if stamp.code_stamp(kind) != before[kind]]

    assert changed_by("systems/extractor/network.py") == ["extractor"]
    assert changed_by("systems/seq2seq/settings.py") == ["seq2seq"]
    assert changed_by("systems/baselines/extracts.py") == ["lead"]
    assert changed_by("systems/copynet/network.py") == ["copynet"]
    assert changed_by("training/settings.py") == [
        "copynet",
        "extractor",
        "seq2seq",
    ]  # it holds the defaults of training
    assert changed_by("systems/selection.py") == []


def test_a_kind_that_selects_has_the_selectors_code_in_its_stamp():
    assert stamp.code_stamp("seq2seq", selects=True) != stamp.code_stamp("seq2seq")


def test_stored_vectors_go_by_the_code_of_the_embed_stage():
    # The words that come out of copysum/text are in a store's name already.
    assert {f"copysum/{part}" for part in store.CODE} == set(code_deps("embed")) - {"stages/embed.py", "copysum/text"}


def test_a_file_that_a_model_does_not_use_is_valid_and_not_empty_as_dvc_would_warn():
    for name, text in (FILES | ENTRY_FILES).items():
        assert (safetensors.numpy.load(text.encode()) if name.endswith(".safetensors") else json.loads(text)) == {}


def test_fingerprints_never_change():
    """They seed dropout and name the scored articles, and no stage depends on their module."""
    assert fingerprint("a", 1) == "2657442bb4a48d62f780"  # printf '["a", 1]' | sha256sum


def test_the_library_has_no_circle_of_imports_and_never_imports_the_stages():
    files = [path.relative_to(ROOT).as_posix() for path in (ROOT / "copysum").rglob("*.py")]
    order = TopologicalSorter({file: imports(file) for file in files}).static_order()
    assert [file for file in order if file.startswith("stages")] == []


def test_every_stage_but_train_and_the_command_start_without_torch():
    light = {path.stem for path in ROOT.glob("stages/*.py")} - {"__init__", "train"}
    modules = ", ".join(["copysum.cli.main", "copysum.project.study", *(f"stages.{name}" for name in light)])
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'torch' not in sys.modules"], check=True)
