"""A stage must rerun when code that it uses changes, and only then."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]
STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]


def imported_files(path, seen=()):
    """`path` and all of the project's modules that it imports, also indirectly and inside functions."""
    seen = {*seen, path}
    for node in ast.walk(ast.parse(path.read_text())):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        for module in (ROOT / f"{name.replace('.', '/')}.py" for name in names):
            if module.is_file() and module not in seen:
                seen = imported_files(module, seen)
    return seen


def entry_point(stage):
    return ROOT / f"{stage['cmd'].split()[2].replace('.', '/')}.py"


def declared_files(stage):
    paths = [ROOT / dep for dep in stage["deps"] if dep.startswith(("copysum", "stages"))]
    files = {file for path in paths for file in (path.rglob("*.py") if path.is_dir() else [path])}
    return {file for file in files if file.name != "__init__.py"}


@pytest.mark.parametrize("name", STAGES)
def test_deps_are_exactly_the_imported_modules(name):
    assert declared_files(STAGES[name]) == imported_files(entry_point(STAGES[name]))


def test_the_library_never_imports_the_stages():
    imported = {file for path in (ROOT / "copysum").rglob("*.py") for file in imported_files(path)}
    assert not [file for file in imported if file.parent == ROOT / "stages"]


def test_light_stages_and_the_command_start_without_torch():
    light = ["check", "download", "tokenize", "vocab", "vectors", "subset", "evalset", "embed", "score", "plot"]
    modules = ", ".join(["copysum.cli.main", "copysum.project.study", *(f"stages.{name}" for name in light)])
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'torch' not in sys.modules"], check=True)
