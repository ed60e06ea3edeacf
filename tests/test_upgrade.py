"""`copysum upgrade` on the workspace of each release, and what works there before it."""

import re
import shutil
import tarfile
from pathlib import Path

import pytest
import yaml
from dvc.parsing import ResolveError
from dvc.repo import Repo

from copysum.errors import UserError
from copysum.project import workspace
from copysum.project.params import CATALOGUES
from copysum.project.params_upgrade import upgraded_settings
from copysum.project.study import list_studies, plan_study
from copysum.project.upgrade import upgrade
from copysum.settings import flatten
from tests.releases import RELEASES, old_workspace
from tests.workspaces import call, commit, edit, repro

ROOT = Path(__file__).parents[1]
SHIPPED = (ROOT / "params.yaml").read_text(encoding="utf-8")


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def old(release, tmp_path, monkeypatch):
    monkeypatch.chdir(old_workspace(release, tmp_path / "old"))
    return tmp_path / "old"


@pytest.fixture
def latest(tmp_path, monkeypatch):
    monkeypatch.chdir(old_workspace("0.2.0", tmp_path / "old"))
    return tmp_path / "old"


def contents(root, *folders):
    files = (path for folder in folders or [""] for path in (root / folder).rglob("*") if ".git" not in path.parts)
    return {path: path.read_bytes() for path in files if path.is_file()}


def append(path, text="# mine\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(text)


def replace(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def values(path):
    return yaml.safe_load(path.read_bytes())


def merge_settings(root):
    files, said = upgraded_settings(root, SHIPPED)
    workspace.write_files(root, files)
    return said


def test_an_upgrade_keeps_the_runs_params_comments_models_and_results(old, release):
    replace(old / "params.yaml", "\nbaselines:", "\n# Müller wants these\nbaselines:")
    mine = ["data/corpus/mine.csv", "copysum/mine.py", "stages/mine.py", "studies/mine.yaml"]
    for name in mine:
        append(old / name)
    append(old / "copysum/model/__pycache__/encoders.pyc")
    append(old / ".gitignore", "/secret")
    before, then = (old / "params.yaml").read_text("utf-8"), values(old / "params.yaml")
    theirs = contents(old, "models", "metrics", "results", "data")

    assert re.search(r"params.yaml: added .*extra, .*models", "\n".join(upgrade(old)))

    after, now = (old / "params.yaml").read_text("utf-8"), values(old / "params.yaml")
    assert list_studies(old).keys() >= then.pop("studies").keys()
    assert flatten(now).items() >= flatten(then).items()
    assert "\n# Müller wants these\nbaselines:" in after
    comments = iter(re.findall("#.*", after))
    assert all(comment in comments for comment in re.findall("#.*", before.partition("\nstudies:")[0]))  # in order
    assert not any(getattr(event, "anchor", None) for event in yaml.parse(after))
    assert [now["recipes"][name].get("keep_overlap") for name in ("thesis", "paper", "demo")] == [True, True, None]
    with Repo(str(old)) as repo:
        stages = repo.index.stages
        scored = {stage.name.partition("@")[2] for stage in stages if stage.name.startswith("score")}
        assert scored == {path.stem for path in (old / "metrics").iterdir()}
        for dependency in (dependency for stage in stages for dependency in stage.params):
            dependency.get_hash()  # raises if params.yaml lacks a key

    assert contents(old, "models", "metrics", "results", "data") == theirs
    assert "/secret" in (old / ".gitignore").read_text().splitlines()
    shipped = workspace.manifest()
    merged = {"params.yaml", ".gitignore", ".dvcignore"}
    assert {name for name in shipped if workspace.digest(old / name) != shipped[name]} <= merged
    code = {path.relative_to(old).as_posix() for path in contents(old, "copysum", "stages", "studies", "reference")}
    assert {name for name in code - shipped.keys() if "__pycache__" not in name} == set(mine[1:])
    assert (old / "copysum/model").exists() == (release != "0.1.0")  # only that release had the package
    assert workspace.git(old, "ls-files", "--others", "--exclude-standard").split() == mine[1:]
    assert upgrade(old) == []


def test_edited_code_stops_the_upgrade_unless_it_is_forced(old):
    for name in ("stages/baseline.py", "stages/train.py", "stages/unset", "studies/best.yaml"):
        append(old / name)  # one is gone, one has changed, one is as it was, and a study is always the user's
    append(old / "copysum/project/editing.py")  # a module of their own, with the name of a new one
    append(old / "before-upgrade/stages/train.py", "# from an earlier upgrade")
    (old / "stages/plot.py").write_bytes((old / "stages/plot.py").read_bytes().replace(b"\n", b"\r\n"))
    before, clashes = contents(old), ["copysum/project/editing.py", "stages/baseline.py", "stages/train.py"]
    with pytest.raises(UserError, match=f"edited {', '.join(clashes)}, which .* --force"):
        upgrade(old)
    assert contents(old) == before

    assert "Your edits stay in stages/unset, studies/best.yaml." in upgrade(old, force=True)
    for name in ("stages/unset", "studies/best.yaml", "before-upgrade/stages/train.py"):
        assert (old / name).read_bytes() == before[old / name]
    assert contents(old, "before-upgrade-2") == {
        old / "before-upgrade-2" / name: before[old / name] for name in clashes
    }
    assert "# mine" not in (old / "stages/train.py").read_text()


def test_a_file_that_the_new_pipeline_would_overwrite_is_copied(latest):
    mine = ["data/methods/scores.json", "models/mini-bilstm-plain-1/README.md"]
    for name in mine:
        append(latest / name, "mine")
    assert f"The next run overwrites your {', '.join(mine)}. A copy is in before-upgrade/." in upgrade(latest)
    assert contents(latest, "before-upgrade") == {latest / "before-upgrade" / name: b"mine" for name in mine}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("copysum/__init__.py", None, r"has copysum 10\.0\.0, which is newer"),
        ("copysum/project/editing.py/mine.txt", "", r"your copysum/project/editing\.py is in the way"),
        ("params.yaml", "pick: head\n", 'params.yaml is not valid YAML.* duplicate key "pick"'),
        ("params.yaml", "colour: red\n", "colour"),
        ("catalogue.yaml", "recipes: [", "catalogue.yaml, line 1"),
    ],
)
def test_what_cannot_be_upgraded_is_left_as_it_is(latest, name, text, cause):
    replace(latest / name, "0.2.0", "10.0.0") if text is None else append(latest / name, text)
    before = contents(latest)
    with pytest.raises(UserError, match=cause):
        upgrade(latest, force=True)
    assert contents(latest) == before


def test_a_full_disk_leaves_the_old_workspace_whole(latest):
    before = contents(latest)
    output = call(latest, "sh", "-c", "ulimit -f 8 && PYTHONDONTWRITEBYTECODE=1 copysum upgrade", fails=True)
    assert re.fullmatch(r"error: cannot write \S+ \(File too large\), so nothing was changed\n", output)
    assert contents(latest) == before


def test_an_edited_catalogue_gains_the_new_entries_and_short_params_stay_short(latest):
    with tarfile.open(RELEASES["0.2.0"] / "code.tar.xz") as archive:
        released = archive.extractfile("params.yaml").read().decode()
    catalogue = latest / "catalogue.yaml"
    append(catalogue, "# To use one with it, copy it: `copysum upgrade` replaces this file.\n")
    append(catalogue, released[released.index("corpora:\n") :])
    replace(catalogue, "  lead3: {", "  lead7: {kind: lead, sentences: 7}  # mine\n  lead3: {")
    replace(catalogue, "micro: {train: 300", "micro: {train: 333")
    edit(latest, "~recipes.thesis_allennlp", "~corpora.cnndm")
    then, params = values(catalogue), values(latest / "params.yaml")

    assert re.search(r"catalogue.yaml: added .*models.flan_t5_small", "\n".join(upgrade(latest, force=True)))

    assert flatten(values(catalogue)).items() >= flatten(then).items()
    assert "# mine" in catalogue.read_text("utf-8") and "replaces this file" not in catalogue.read_text("utf-8")
    assert all(values(latest / "params.yaml")[section].keys() == params[section].keys() for section in CATALOGUES)
    assert plan_study(latest, "table-6-8")[0].params.recipes["thesis_allennlp"].keep_overlap
    assert values(latest / "params.yaml")["recipes"]["paper"]["keep_overlap"]


def test_the_studies_of_0_1_0_move_out_of_params_unless_they_were_edited(tmp_path):
    shutil.copy(RELEASES["0.1.0"] / "params.yaml", tmp_path)
    replace(tmp_path / "params.yaml", "  paper:\n    about", "  paper:  # ours\n    about")
    assert "removed 12 studies" in merge_settings(tmp_path)[1]  # of the release's 14; `-S` moved another's comments
    assert {"paper", "trial"} < values(tmp_path / "params.yaml")["studies"].keys()
    assert "paper:  # ours" in (tmp_path / "params.yaml").read_text("utf-8")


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
        (tmp_path / "params.yaml").write_bytes(change((RELEASES["0.1.0"] / "params.yaml").read_text("utf-8")).encode())
        merge_settings(tmp_path)
        found.append(values(tmp_path / "params.yaml") | {"studies": {}})
    assert found[0] == found[1]


def test_an_edit_to_a_recipe_reaches_no_new_one_and_a_removed_key_stays_out(tmp_path):
    shutil.copy(RELEASES["0.1.0"] / "params.yaml", tmp_path)
    edit(tmp_path, "~corpora.cnndm.files", "recipes.tuned.train.epochs=99")
    merge_settings(tmp_path)
    assert "files" not in values(tmp_path / "params.yaml")["corpora"]["cnndm"]
    edit(tmp_path, "recipes.faithful.decode.beam=7", "extra.system=[flan_t5_small]")
    faithful, shipped = values(tmp_path / "params.yaml")["recipes"]["faithful"], yaml.safe_load(SHIPPED)
    assert flatten(faithful) == flatten(shipped["recipes"]["faithful"]) | {"decode.beam": 7}


@pytest.mark.parametrize("seeds", ["seed: [1]", "seed:\n  - 1"])
def test_an_upgraded_matrix_can_be_emptied_with_dvc(tmp_path, seeds):
    shutil.copy(RELEASES["0.2.0"] / "params.yaml", tmp_path)
    replace(tmp_path / "params.yaml", "seed:\n  - 1", seeds)
    merge_settings(tmp_path)
    edit(tmp_path, "matrix.embedding=[]")
    assert values(tmp_path / "params.yaml")["matrix"].items() >= {"embedding": [], "seed": [1]}.items()


def test_current_params_are_left_alone(tmp_path):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    assert upgraded_settings(tmp_path, SHIPPED) == ({}, [])


def test_old_params_under_the_new_pipeline_are_told_of_the_upgrade(old, release):
    upgrade(old)
    shutil.copy(RELEASES[release] / "params.yaml", old)
    with Repo(str(old)) as repo, pytest.raises(ResolveError, match="`copysum upgrade`"):
        repo.reproduce()
    assert upgrade(old)[0].startswith("params.yaml: added")


def test_a_study_in_an_old_workspace_is_planned_by_its_own_code(old, release):
    output = call(old / "stages", "copysum", "study", "table-6-1", "--dry", "-S", "local.corpus=../corpus")
    assert f"runs its own copysum {release}" in output
    assert "dvc exp run --temp --name table-6-1 " in output


@pytest.mark.slow
def test_an_old_workspace_runs_before_and_after_the_upgrade(old, release):
    edit(old, "matrix.dataset=[]", "matrix.embedding=[plain]", "baselines=[lead1]")
    if release != "0.1.0":
        edit(old, "systems=[]")
    stored = values(old / "metrics/lead1.json")["rouge1"]
    (old / "metrics/lead1.json").unlink()
    assert f"{stored:.2f}" in call(old, "copysum", "run")
    commit(old)
    append(old / "data/evalset/mine.csv")

    call(old, "copysum", "upgrade")
    assert "score_baseline@lead1" in repro(old)
    assert values(old / "metrics/lead1.json")["rouge1"] == stored
    assert (old / "data/evalset/mine.csv").exists()
