"""What the package declares is what it needs."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# Run as programs, or imported for us by another library.
USED_WITHOUT_IMPORT = {"dvc", "pip"}


def name_of(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def imported(*folders):
    modules = set()
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module.partition(".")[0])
    owners = packages_distributions()
    outside = modules - sys.stdlib_module_names - {"copysum", "stages", "reference"}
    return {name_of(owners.get(module, [module])[0]) for module in outside}


def test_what_is_imported_is_declared_and_nothing_else():
    extras = [wanted for name, extra in PROJECT["optional-dependencies"].items() if name != "dev" for wanted in extra]
    declared = set(map(name_of, PROJECT["dependencies"] + extras))
    assert declared == imported("copysum", "stages") | USED_WITHOUT_IMPORT
