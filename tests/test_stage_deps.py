"""A stage must rerun when code that can change its outputs does, and the library's floors must stay apart."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
import yaml

from copysum.embeddings import store
from copysum.storage.files import fingerprint
from copysum.systems.kinds import KINDS

ROOT = Path(__file__).parents[1]
STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
CODE = ("copysum", "stages", "reference")
# These check, fetch and write what they are given, and cannot change it.
PLUMBING = (
    "copysum/errors.py",
    "copysum/progress.py",
    "copysum/settings.py",
    "copysum/storage",
    "copysum/hub/finding.py",
    "stages/context.py",
)
# The table of kinds imports the settings of all, also of those that a stage cannot be asked for.
RECIPE_KINDS = ("copysum/systems/copynet", "copysum/systems/allennlp")
NOT_MODELS = (*RECIPE_KINDS, "copysum/systems/baselines/yardsticks.py")
NEVER_RUN = dict.fromkeys(["settle", "train_system", "predict_system"], NOT_MODELS) | {
    "baseline": RECIPE_KINDS,
    "check": ("copysum",),  # its output is always the same
    "reference": ("copysum/systems/copynet/system.py", "copysum/systems/allennlp/importing.py", "copysum/embeddings"),
    "predict": ("copysum/evaluation/rouge.py",),  # for the curves
}


def imports(path):
    """The project's modules that `path` imports, also inside functions."""
    names = [kind.system.partition(":")[0] for kind in KINDS.values()] if path == "copysum/systems/kinds.py" else []
    for node in ast.walk(ast.parse((ROOT / path).read_text())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        if isinstance(node, ast.ImportFrom):
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return {file for name in names if (ROOT / (file := f"{name.replace('.', '/')}.py")).is_file()}


def reached(path, stop, seen=frozenset()):
    seen |= {path}
    for file in imports(path):
        if file not in seen and not file.startswith(stop):
            seen = reached(file, stop, seen)
    return seen


def code_deps(name):
    return tuple(dep for dep in STAGES[name]["deps"] if dep.startswith(CODE))


@pytest.mark.parametrize("name", STAGES)
def test_deps_cover_what_a_stage_imports(name):
    entry = f"{STAGES[name]['cmd'].split()[2].replace('.', '/')}.py"
    used = reached(entry, PLUMBING + NEVER_RUN.get(name, ()))
    if name == "settle":  # it only reads settings
        used = {file for file in used if file.startswith(("stages", "copysum/systems"))}
    assert [file for file in sorted(used) if not file.startswith(code_deps(name))] == []
    assert all((ROOT / dep).exists() for dep in code_deps(name))


@pytest.mark.parametrize("file", ["report/tables.py", "storage/downloads.py", "hub/finding.py", "cli/main.py"])
def test_what_cannot_change_a_model_retrains_nothing(file):
    assert (ROOT / "copysum" / file).is_file()
    assert {name for name in STAGES if f"copysum/{file}".startswith(code_deps(name))} <= {"plot"}


def test_the_code_is_named_in_few_paths():
    assert sum(map(len, {code_deps(name) for name in STAGES})) <= 90


def test_stored_vectors_go_by_the_code_of_the_embed_stage():
    # The words that come out of copysum/text are in a store's name already.
    assert {f"copysum/{part}" for part in store.CODE} == set(code_deps("embed")) - {"stages/embed.py", "copysum/text"}


def test_fingerprints_never_change():
    """They seed dropout and name the scored articles, and no stage depends on their module."""
    assert fingerprint("a", 1) == "2657442bb4a48d62f780"  # printf '["a", 1]' | sha256sum


def test_the_library_has_no_circle_of_imports_and_never_imports_the_stages():
    files = [path.relative_to(ROOT).as_posix() for path in (ROOT / "copysum").rglob("*.py")]
    order = TopologicalSorter({file: imports(file) for file in files}).static_order()
    assert [file for file in order if file.startswith("stages")] == []


def test_light_stages_and_the_command_start_without_torch():
    light = [
        "check",
        "download",
        "tokenize",
        "vocab",
        "vectors",
        "subset",
        "evalset",
        "embed",
        "settle",
        "score",
        "plot",
    ]
    modules = ", ".join(["copysum.cli.main", "copysum.project.study", *(f"stages.{name}" for name in light)])
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'torch' not in sys.modules"], check=True)
