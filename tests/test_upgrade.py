"""`copysum upgrade` on a workspace of release 0.1.0.

released/workspace.tar.xz is `git archive e0fbe5f copysum stages reference dvc.yaml params.yaml .gitignore .dvcignore`.
"""

import re
import shutil
import tarfile
from pathlib import Path

import pytest
import yaml
from dvc.repo import Repo

from copysum import Summarizer
from copysum.errors import UserError
from copysum.project import workspace
from copysum.project.merging import add_key
from copysum.project.results import find_kept
from copysum.project.study import list_studies, plan_study
from copysum.project.upgrade import upgrade, upgraded_params
from copysum.storage.files import read_json
from tests.workspaces import RUN, call, commit, edit, repro

RELEASED = Path(__file__).parent / "released"
SHIPPED = (Path(__file__).parents[1] / "params.yaml").read_text(encoding="utf-8")


@pytest.fixture
def old(tmp_path):
    """With params that were edited by hand and by `-S`, and the models and the study that the release made of them."""
    root = tmp_path / "old"
    with tarfile.open(RELEASED / "workspace.tar.xz") as archive:
        archive.extractall(root, filter="data")
    for name in ("bert", "corpus", "models", "metrics", "results"):
        shutil.copytree(RELEASED / name, root / name)
    params = (RELEASED / "params.yaml").read_text(encoding="utf-8")
    params = params.replace("\npick:", "\n# Müller wants a sample\npick:").replace(
        "  paper:\n    about", "  paper:  # ours\n    about"
    )
    (root / "params.yaml").write_text(params, encoding="utf-8")
    workspace.git(root, "init", "--quiet")
    Repo.init(str(root)).close()
    workspace.prepare_git(root)
    return root


def contents(root, *folders):
    files = (path for folder in folders or [""] for path in (root / folder).rglob("*") if ".git" not in path.parts)
    return {path: path.read_bytes() for path in files if path.is_file()}


def leaves(value, path=()):
    if not isinstance(value, dict):
        return {path: value}
    return {leaf: item for key in value for leaf, item in leaves(value[key], (*path, key)).items()}


def test_an_upgrade_keeps_params_comments_models_and_results(old, monkeypatch):
    monkeypatch.chdir(old)
    (old / "data/corpus").mkdir(parents=True)
    (old / "data/corpus/mine.csv").write_text("mine")
    (old / "copysum/model/notes.py").write_text("MINE = 1\n")
    (old / "copysum/decoding/__pycache__").mkdir()
    with (old / ".gitignore").open("a") as file:
        file.write("/secret")
    before, theirs = (old / "params.yaml").read_text("utf-8"), contents(old, "models", "metrics", "results", "data")

    said = "\n".join(upgrade(old))

    assert re.search(r"params.yaml: added .*systems.*corpora.scitldr", said)
    assert "removed 12 studies" in said  # of the release's 14: one has a comment, and `-S` has moved those of another
    assert "No stage uses data/corpus any more" in said
    after = (old / "params.yaml").read_text("utf-8")
    lines = iter(after.splitlines())
    assert all(line in lines for line in before.partition("\nstudies:")[0].splitlines())  # in their order
    then, now = yaml.safe_load(before), yaml.safe_load(after)
    assert now["studies"]["trial"] == then["studies"]["trial"]
    assert "paper:  # ours" in after
    assert list_studies(old).keys() >= then.pop("studies").keys()
    assert leaves(now).items() >= leaves(then).items()
    assert "# keys of `models`" in after

    assert contents(old, "models", "metrics", "results", "data") == theirs
    assert (old / "copysum/model/notes.py").exists()
    assert not (old / "copysum/decoding").exists()
    assert "/secret" in (old / ".gitignore").read_text().splitlines()
    shipped = workspace.manifest()
    assert {name for name in shipped if workspace.digest(old / name) != shipped[name]} == {"params.yaml", ".gitignore"}
    assert workspace.git(old, "ls-files", "--others", "--exclude-standard") == "copysum/model/notes.py"
    with Repo(str(old)) as repo:
        stages = repo.index.stages
        assert f"train@{RUN}" in [stage.name for stage in stages]
        for dependency in (dependency for stage in stages for dependency in stage.params):
            dependency.get_hash()  # raises if params.yaml lacks a key

    expected = read_json(RELEASED / "summaries.json")
    for run in (RUN, "mini-attention-bert-1"):
        assert Summarizer.load(old / "models" / run).summarize(expected["texts"]) == expected["summaries"][run]
    assert list(find_kept(old, "trial", plan_study(old, "trial"))) == ["one", "two"]
    assert upgrade(old) == []


def test_edited_code_stops_the_upgrade_unless_it_is_forced(old, monkeypatch):
    monkeypatch.chdir(old)
    for name in ("copysum/model/encoders.py", "stages/train.py", "stages/unset"):  # gone, changed and as it was
        with (old / name).open("a") as file:
            file.write("# mine\n")
    (old / "stages/plot.py").write_bytes((old / "stages/plot.py").read_bytes().replace(b"\n", b"\r\n"))
    commit(old)
    before = contents(old)
    with pytest.raises(UserError, match=r"edited copysum/model/encoders.py, stages/train.py, which .* --force"):
        upgrade(old)
    assert contents(old) == before

    said = upgrade(old, force=True)
    assert "Your edits stay in stages/unset." in said
    assert (old / "stages/unset").read_bytes() == before[old / "stages/unset"]
    for name in ("copysum/model/encoders.py", "stages/train.py"):
        assert (old / "before-upgrade" / name).read_bytes() == before[old / name]
    assert "# mine" not in (old / "stages/train.py").read_text()


def test_a_full_disk_leaves_the_old_workspace_whole(old):
    before = contents(old)
    output = call(old, "sh", "-c", "ulimit -f 8 && PYTHONDONTWRITEBYTECODE=1 copysum upgrade", fails=True)
    assert re.fullmatch(r"error: cannot write \S+ \(File too large\), so nothing was changed\n", output)
    assert contents(old) == before


def test_a_newer_workspace_is_refused(old):
    (old / "copysum/__init__.py").write_text('__version__ = "10.0.0"\n')
    with pytest.raises(UserError, match=r"has copysum 10\.0\.0, which is newer"):
        upgrade(old)


def test_old_params_in_a_new_workspace_are_told_of_the_upgrade_which_mends_them(workspace):
    shutil.copy(RELEASED / "params.yaml", workspace)
    assert "`copysum upgrade` adds the keys" in call(workspace, "copysum", "run", fails=True)
    assert [line[:18] for line in upgrade(workspace)] == ["params.yaml: added", "params.yaml: remov"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "---\n" + re.sub(r"(?m)^#.*\n", "", text).rstrip("\n"),
        lambda text: yaml.safe_dump(yaml.safe_load(text), indent=4),
        lambda text: yaml.safe_dump(yaml.safe_load(text), default_flow_style=None),
    ],
    ids=["windows", "no-last-newline", "sorted-and-indented", "braces"],
)
def test_params_in_another_layout_get_the_same_keys(tmp_path, saved):
    found = []
    for change in (str, saved):
        (tmp_path / "params.yaml").write_bytes(change((RELEASED / "params.yaml").read_text("utf-8")).encode())
        found.append(yaml.safe_load(upgraded_params(tmp_path, SHIPPED)[0]) | {"studies": {}})
    assert found[0] == found[1]


def test_a_key_that_the_user_took_out_of_an_entry_stays_out(tmp_path):
    shutil.copy(RELEASED / "params.yaml", tmp_path)
    edit(tmp_path, "~corpora.cnndm.files")
    assert "files" not in yaml.safe_load(upgraded_params(tmp_path, SHIPPED)[0])["corpora"]["cnndm"]


def test_a_key_is_added_with_its_comment_and_without_its_anchors():
    shipped = "a:\n  x: &x {n: 1}\n  y: 2  # why\n  z: *x\nb: 3\n"
    own = "a:\n    x: [1,\n      2]  # mine\n\n# about b\nb: 4\n"
    merged = add_key(add_key(own, shipped, ("a", "y"), 2), shipped, ("a", "z"), {"n": 1})
    assert merged == "a:\n    x: [1,\n      2]  # mine\n    y: 2  # why\n    z:\n      n: 1\n\n# about b\nb: 4\n"


def test_a_study_in_an_old_workspace_is_planned_by_its_own_code(old):
    output = call(old / "stages", "copysum", "study", "table-6-1", "--dry", "-S", "local.corpus=../corpus")
    assert "dvc exp run --temp --name table-6-1 -S corpus=cnndm" in output
    assert "No such option" in call(old, "copysum", "study", "trial", "--jobs", "2", fails=True)


@pytest.mark.slow
def test_an_old_workspace_runs_before_and_after_the_upgrade(old):
    edit(old, "matrix.encoder=[bilstm]", "matrix.embedding=[plain]", "baselines=[lead1]")
    shutil.rmtree(old / "results")
    call(old, "copysum", "run")
    commit(old)
    call(old, "copysum", "study", "trial", "--only", "one")
    (old / "data/corpus/mine.csv").write_text("mine")
    (old / "data/evalset/mine.csv").write_text("mine")

    call(old, "copysum", "upgrade")
    assert "one" in call(old, "copysum", "study", "trial", "--only", "two")
    call(old, "dvc", "exp", "run")
    assert repro(old) == set()
    assert len(list(old.glob("data/*/mine.csv"))) == 2
    assert (old / "data/pairs/train.jsonl").exists()
