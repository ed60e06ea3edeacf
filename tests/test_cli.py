import os
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from typer.testing import CliRunner

from copysum import __version__
from copysum.cli.main import app
from tests.workspaces import ENVIRONMENT, RUN, call, shrink

ROOT = Path(__file__).parents[1]


def copysum(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "copysum", *arguments], capture_output=True, **options)


@pytest.mark.parametrize(
    "command",
    ["init", "run", "upgrade", "study", "summarize", "score", "compare", "convert", "import-allennlp", "clean"],
)
def test_help_has_an_example(command):
    result = CliRunner().invoke(app, [command, "--help"])
    assert result.exit_code == 0
    assert f"copysum {command}" in result.output.partition("Example")[2]


def test_exit_codes():
    version = copysum("--version", text=True)
    assert (version.returncode, version.stdout) == (0, f"copysum {__version__}\n")
    bad_input = copysum("summarize", ".", "missing.txt", text=True)
    assert (bad_input.returncode, bad_input.stderr) == (1, "error: missing.txt: No such file or directory\n")
    assert copysum("summarize").returncode == 2


def test_summarize_names_a_bad_record():
    result = copysum("summarize", ".", "--jsonl", input='{"document": "a"}\r\n\r\n{"text": "b"}'.encode("utf-16"))
    assert b"standard input, line 3: has no 'document'" in result.stderr


def test_init_needs_no_git_user_and_leaves_a_used_folder_alone(tmp_path):
    anonymous = ENVIRONMENT | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}
    call(tmp_path, "copysum", "init", "my study", environment=anonymous)
    assert call(tmp_path / "my study", "git", "status", "--short") == ""
    assert "not an empty folder" in call(tmp_path, "copysum", "init", "my study", fails=True)
    assert "table-6-8" in call(tmp_path / "my study", "copysum", "study")


def test_init_on_a_full_disk_says_so_and_leaves_nothing(tmp_path):
    output = call(tmp_path, "sh", "-c", "ulimit -f 8 && PYTHONDONTWRITEBYTECODE=1 copysum init new", fails=True)
    assert re.fullmatch(r"error: cannot write \S+ \(File too large\), so nothing was changed\n", output)
    assert list((tmp_path / "new").iterdir()) == []


def test_clean_deletes_frozen_vectors_and_keeps_checkpoints(tmp_path):
    for name in ("dvc.yaml", "params.yaml", f"data/features/{'a' * 20}.f16", f"data/resume/{'b' * 20}/checkpoint"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    call(tmp_path, "copysum", "clean")
    assert [path.parent.name for path in tmp_path.glob("data/*/*")] == ["resume"]


@pytest.mark.slow
@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_runs_the_pipeline(tmp_path, source):
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        call(ROOT, "python", "-m", "build", "--outdir", tmp_path / "dist")
        (package,) = (tmp_path / "dist").glob("*.whl")
    venv.create(tmp_path / "env", with_pip=True)
    clean = os.environ | {"PATH": f"{tmp_path / 'env/bin'}{os.pathsep}{os.defpath}", "PYTHONPATH": ""}
    call(tmp_path, "pip", "install", "--constraint", ROOT / "requirements.txt", package, environment=clean)
    call(tmp_path, "copysum", "init", "my-study", environment=clean)
    shrink(tmp_path / "my-study", tmp_path / "corpus")
    call(tmp_path / "my-study", "dvc", "repro", environment=clean)
    assert (tmp_path / f"my-study/metrics/{RUN}.json").exists()
    assert (tmp_path / "my-study/plots/report.html").exists()
