import csv
import json
import re
import shutil
import socket
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
import yaml
from dvc.fs import localfs
from dvc.parsing import DataResolver
from dvc.utils.serialize import load_yaml

from copysum import Summarizer
from copysum.errors import UserError
from copysum.evaluation.evalset import Evalset
from copysum.project.results import find_kept, keep_results
from copysum.project.study import check_inputs, choose, list_studies, plan_study, run_experiment
from copysum.report.experiments import Experiment
from copysum.storage.files import read_json
from tests.workspaces import RUN, call, edit

ROOT = Path(__file__).parents[1]
LAST_WORD = """
from copysum.errors import UserError
from copysum.systems.baselines.kinds import Rule

class Last(Rule):
    fails: bool = False

    def write(self, document):
        if self.fails:
            raise UserError("no luck")
        return "last"
"""


@pytest.fixture
def root(tmp_path):
    """All that planning needs of a workspace."""
    shutil.copytree(ROOT / "studies", tmp_path / "studies")
    shutil.copy(ROOT / "params.yaml", tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", list_studies(ROOT))
def test_every_study_is_valid_and_dvc_makes_its_runs(root, name):
    pipeline = load_yaml(ROOT / "dvc.yaml")
    needs_a_corpus = name in ("micro-bart", "transfer-samsum")
    for plan in plan_study(root, name, [f"local.corpus={root}/studies"] if needs_a_corpus else []):
        (root / "params.yaml").write_text(plan.params.model_dump_json())
        stages = DataResolver(SimpleNamespace(fs=localfs, config={}), str(root), pipeline).resolve()["stages"]
        metrics = {path for stage in stages.values() for entry in stage.get("metrics", []) for path in entry}
        assert metrics == {f"metrics/{run}.json" for run in plan.runs}


def test_a_study_extends_another_and_sets_values_as_they_are_written(root):
    hint = 'Résumé: "1, 2" [it\'s]\n'
    method = {"kind": "continuation", "model": "10"}
    settings = {"methods": {"mine": method, "gpt2": {"hint": hint}}, "recipes.thesis.train.learning_rate": 1e-6}
    (root / "studies/mine.yaml").write_text(yaml.dump({"about": "Mine", "extends": "table-6-6", "set": settings}))
    params = plan_study(root, "mine")[0].params
    assert (params.corpus, params.pick, params.matrix.encoder) == ("cnndm", "head", ["bilstm", "attention"])
    assert (params.methods["gpt2"].hint, params.methods["mine"].model) == (hint, "10")
    assert params.recipes["thesis"].train.learning_rate == 1e-6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{about: A, extends: mine}", "study mine extends mine, which extends it"),
        ("{about: A, extends: yours}", "study mine extends yours, which is missing"),
        ("{about: A, corpus: cnndm}", "studies/mine.yaml: unknown key corpus"),
        ("about: A\n\tset: 1", "studies/mine.yaml, line 2: not valid YAML"),
        ("{about: A, set: {evaluate: {szie: 5}}}", "unknown key evaluate.szie"),
    ],
)
def test_a_bad_study_file_is_named(root, text, message):
    (root / "studies/mine.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        plan_study(root, "mine")


def test_the_models_of_systems_are_checked_and_may_differ_in_a_merged_study(root):
    models = {"models.mine": {"kind": "lead"}, "methods.bart.model": str(root / "nowhere"), "corpus": "local"}
    parts = {"one": {"systems": ["mine"]}, "two": {"baselines": ["bart"]}}
    study = {"about": "A", "merge": True, "experiments": parts}
    study["set"] = models | {"local.corpus": str(root), "matrix.embedding": []}
    (root / "studies/mine.yaml").write_text(yaml.dump(study))
    plans = plan_study(root, "mine")
    assert plans[0].runs[0] == "mini-mine-1"
    with pytest.raises(UserError, match="nowhere does not exist"):
        check_inputs(root, plans)


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("table-9", [], "there is no study 'table-9'; there are: .*table-6-1"),
        ("paper", ["recipes.paper.train.lerning_rate=1"], "lerning_rate"),
        ("paper", ["recipes.paper.train.epochs=1,2"], "a study takes one value"),
        ("paper", ["recipes.paper.train.epochs=-1"], "recipes.paper.train.epochs: got -1"),
        ("paper", ["what is this"], "bad override"),
        ("table-6-4", ["+studies.table-6-4.merge=true"], "subsets and large differ in `recipe`"),
    ],
)
def test_a_bad_request_is_named(name, overrides, message):
    with pytest.raises(UserError, match=message):
        plan_study(ROOT, name, overrides)


def test_a_typed_path_is_relative_to_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "it's mine").mkdir()
    monkeypatch.chdir(tmp_path)
    (plan,) = plan_study(ROOT, "paper", ["corpus=local_de", 'local.corpus="it\'s mine"'])
    assert plan.params.local.corpus == str(tmp_path / "it's mine")


@pytest.mark.slow
def test_a_study_keeps_its_results_and_leaves_the_workspace_alone(workspace, tmp_path):
    edit(
        workspace,
        "+studies.trial={about:Two,experiments:{short:['recipes.demo.decode.max_length=1'],long:[]}}",
    )
    call(workspace, "dvc", "exp", "save", "--name", "trial-long")  # as if from an earlier run of the study
    call(workspace, "git", "checkout", "dvc.lock")  # which saving has changed
    call(workspace, "git", "branch", "trial-short")
    (workspace / "data/mine").write_text("a 1 2\n")
    before = call(workspace, "git", "diff", "HEAD")
    output = call(workspace, "copysum", "study", "trial", "-S", "baselines=[first20]", "-S", "local.vectors=data/mine")

    assert call(workspace, "git", "diff", "HEAD") == before
    assert call(workspace, "git", "status", "--short").split() == ["M", "params.yaml", "??", "results/"]
    assert sorted(call(workspace, "dvc", "exp", "list", "--name-only").split()) == ["trial-long", "trial-short"]
    results = workspace / "results/trial"
    assert read_json(results / f"short/metrics/{RUN}.json")["length"] == 1
    assert yaml.safe_load((results / "long/params.yaml").read_text())["local"]["vectors"] == "data/mine"
    assert (results / "long/metrics/first20.json").exists()
    assert all(label in (results / "results.md").read_text() for label in ("short", "long"))

    assert f"dvc get . models/{RUN} --rev trial-long" in output
    command = re.search(r"dvc get \. \S+ --rev [0-9a-f]{12}", output)[0]  # the branch hides the name
    call(workspace, *command.split(), "--out", tmp_path / "model")
    assert Summarizer.load(tmp_path / "model").settings.max_length == 1


@pytest.mark.slow
def test_a_merged_study_has_one_report_without_labels(workspace):
    parts = {"one": {"baselines": ["lead1"]}, "two": {"baselines": ["lead1", "first20"]}}
    study = {"about": "Two", "merge": True, "set": {"matrix": {"dataset": []}}, "experiments": parts}
    (workspace / "studies/trial.yaml").write_text(yaml.dump(study))
    call(workspace, "copysum", "study", "trial")
    with (workspace / "results/trial/results.csv").open() as file:
        rows = [(row["experiment"], row["system"]) for row in csv.DictReader(file)]
    assert rows == [("trial", "lead1"), ("trial", "first20"), ("", "references")]


@pytest.mark.slow
def test_a_study_run_in_parts_has_the_report_of_the_whole(workspace):
    parts = "{one:['baselines=[lead1]'],two:['baselines=[first20]']}"
    edit(workspace, f"+studies.trial={{about:Two,merge:true,set:['matrix.dataset=[]'],experiments:{parts}}}")
    results = workspace / "results/trial"
    assert "not in the report: two" in call(workspace, "copysum", "study", "trial", "--only", "one")
    call(workspace, "dvc", "exp", "remove", "trial-one")  # as on another machine
    output = call(workspace, "copysum", "study", "trial", "--only", "two")
    assert "trial-one" not in output
    assert "<details open>" in (results / "report.html").read_text()
    with ZipFile(results / "one/scores.zip") as archive:
        assert archive.namelist() == ["evalset/info.json", "runs/lead1/scores.json", "runs/lead1/system.json"]
    in_parts = {name: (results / name).read_bytes() for name in ("results.csv", "results.md", "one/scores.zip")}

    plans = plan_study(workspace, "trial")
    run_experiment(workspace, plans[0])
    keep_results(workspace, "trial", plans, finished=plans)
    assert {name: (results / name).read_bytes() for name in in_parts} == in_parts

    unused_changed = plan_study(workspace, "trial", ["methods.lead3.sentences=2"])
    assert list(find_kept(workspace, "trial", unused_changed)) == ["one", "two"]
    with pytest.raises(UserError, match=r"other settings of `methods`.*--only one"):
        find_kept(workspace, "trial", plan_study(workspace, "trial", ["methods.lead1.sentences=2"]))
    with pytest.raises(UserError, match=r"other settings of `precision`.*--only one"):
        find_kept(workspace, "trial", plan_study(workspace, "trial", ["precision=bf16"]))
    (results / "two/scores.zip").write_bytes(b"cut off")
    with pytest.raises(UserError, match=r"not a zip file.*--only two"):
        find_kept(workspace, "trial", plans)


@pytest.mark.slow
def test_a_kept_experiment_joins_after_the_corpus_has_moved_but_not_after_it_has_changed(workspace, tmp_path):
    study = {"set": {"matrix.dataset": []}, "experiments": {"one": {}, "two": {"baselines": ["first20"]}}}
    (workspace / "studies/trial.yaml").write_text(yaml.dump(study))
    corpus = shutil.copytree(workspace / "data/links/local.corpus", tmp_path / "here")

    def run(label):
        plans = plan_study(workspace, "trial", [f"local.corpus={corpus}"])
        run_experiment(workspace, *choose(plans, [label]))
        return keep_results(workspace, "trial", plans, choose(plans, [label]))

    run("one")
    corpus = corpus.rename(tmp_path / "there")
    with (run("two") / "results.csv").open() as file:
        assert [row["system"] for row in csv.DictReader(file)] == ["lead1", "first20", "references"]

    plans = plan_study(workspace, "trial", [f"local.corpus={corpus}"])
    with ZipFile(workspace / "results/trial/one/scores.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    fingerprint = json.loads(files["evalset/info.json"])["fingerprint"][:8].encode()
    with ZipFile(workspace / "results/trial/one/scores.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content.replace(fingerprint, b"00000000"))
    with pytest.raises(UserError, match=r"one was scored on other articles than two.*--only one"):
        keep_results(workspace, "trial", plans, plans[1:])


@pytest.mark.slow
def test_the_workspaces_own_code_plans_and_runs_a_study(workspace):
    (workspace / "copysum/systems/baselines/last.py").write_text(LAST_WORD)  # a file that git does not know yet
    with (workspace / "copysum/systems/kinds.py").open("a") as file:
        file.write("from copysum.systems.baselines.last import Last\n")
        file.write("KINDS['last'] = KINDS['lead']._replace(settings=Last)\n")
    parts = {"mine": {"baselines": ["last"]}, "broken": {"baselines": ["broken"]}}
    methods = {"last": {"kind": "last"}, "broken": {"kind": "last", "fails": True}}
    study = {"set": {"matrix.dataset": [], "methods": methods}, "experiments": parts}
    (workspace / "studies/trial.yaml").write_text(yaml.dump(study))  # sorted, so the broken one runs first
    output = call(workspace / "stages", "copysum", "study", "trial", "--jobs", "1", fails=True)
    assert "error: baseline@broken failed: no luck" in output
    assert read_json(workspace / "results/trial/mine/metrics/last.json")["length"] == 1


def test_an_unknown_experiment_is_named():
    with pytest.raises(UserError, match=r"--only huge: .* it has: subsets, large"):
        choose(plan_study(ROOT, "table-6-4"), ["large", "huge"])


def test_experiments_on_different_articles_are_not_merged():
    parts = [
        Experiment(label, "demo", Evalset("local", "en", "test", 5, 5, label * 8), [], [], frozenset())
        for label in "ab"
    ]
    with pytest.raises(UserError, match="a and b were scored on different articles"):
        Experiment.merged("trial", parts)


def test_the_ablation_changes_one_thing_after_another():
    def settings(params):
        recipe = params.recipes[params.recipe].model_dump()
        return {"pick": params.pick} | {f"{part}.{key}": recipe[part][key] for part in recipe for key in recipe[part]}

    steps = {plan.label: settings(plan.params) for plan in plan_study(ROOT, "ablation")}
    changed = {b: {key for key in steps[b] if steps[a][key] != steps[b][key]} for a, b in pairwise(steps)}
    assert {key.split(".")[0] for key in changed["decoding"]} == {"decode"}
    assert changed["sampled"] == {"pick"}
    assert changed["attention"] == {"model.attention"}
    assert changed["tuned"] == {
        "model.tagger",
        "model.phrase_bonus",
        "train.average",
        "decode.select_words",
        "decode.coverage_penalty",
    }
    assert sum(map(len, changed.values())) == len(set().union(*changed.values())), "a key changes twice"
    assert {key for key in changed["small_adam"] if key.startswith("decode")} == {"decode.batch_size"}


def test_a_study_with_an_unreachable_input_trains_nothing(workspace):
    with socket.socket() as closed:  # bound but not listening, so it refuses
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/vectors.txt"
        overrides = [
            "corpus=local",
            "matrix.embedding=[plain,glove_de]",
            f"embeddings.glove_de.vectors.download.url={url}",
        ]
        output = call(workspace, "copysum", "study", "paper", *(f"-S{item}" for item in overrides), fails=True)
    assert url in output
    assert not (workspace / "data/logs/paper.log").exists()
