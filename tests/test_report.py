import csv
import io
import json
import shutil
from dataclasses import replace
from html import escape
from pathlib import Path

import numpy as np
import pandas
import pytest
import yaml
from markdown_it import MarkdownIt
from scipy import stats

from copysum import __version__
from copysum.errors import UserError
from copysum.report import figures, style, write
from copysum.report.analysis import analyse
from copysum.report.experiments import Experiment, run_names
from copysum.report.findings import findings
from copysum.report.records import article_scores, records
from copysum.report.settings import ReportSettings
from copysum.report.tables import tables
from copysum.report.write import write_report
from copysum.storage.files import write_jsonl
from stages import context, plot, score
from tests.scored_runs import ARTICLES, SCRIPT, hit_counts, hitting, words, write_articles, write_run

ROOT = Path(__file__).parents[1]
LABELS = ["=1+1", r"50% & $x_1$ $\no$ | <b>"]
FILES = {"results.md", "results.csv", "results.tex", "curves.csv", "report.html"}
FILES |= {f"{name}.png" for name in ("rouge", "faithfulness", "ladder", "gain", "curves", "length")}
MATRIX = {"dataset": ["mini", "small"], "encoder": ["bilstm"], "embedding": ["plain", "gpt"], "seed": [1, 2]}
# How many of the reference's ten words each run gets right on average, in ten words: a tenth of its ROUGE-1.
HITS = {
    **{"mini-bilstm-plain-1": 2, "mini-bilstm-plain-2": 4, "mini-bilstm-gpt-1": 6, "mini-bilstm-gpt-2": 6},
    **{"small-bilstm-plain-1": 7, "small-bilstm-plain-2": 7, "small-bilstm-gpt-1": 7, "small-bilstm-gpt-2": 7},
    **{"lead3": 5, "first20": 1},
}


def add_run(root, name, predictions):
    """As release 0.1.0 described its runs."""
    system = {"kind": "baseline"}
    if "-" in name:
        dataset, encoder, embedding, seed = name.split("-")
        system = {"kind": "trained", "dataset": dataset, "encoder": encoder, "embedding": embedding, "seed": int(seed)}
        system |= {"train_pairs": {"mini": 3_000, "small": 20_000}[dataset], "loss": 3.14159}
    write_run(root, name, system, predictions)


def load(root, names=tuple(HITS), label="thesis", params=None):
    return Experiment.load(label, "thesis", names, root / "runs", root / "evalset", params=params)


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    root = tmp_path_factory.mktemp("scored")
    write_articles(root)
    for name, hits in HITS.items():
        add_run(root, name, hitting(hits, swing=name.startswith("mini-bilstm-gpt")))
    add_run(root, "markup", [SCRIPT] * ARTICLES)
    return root


@pytest.fixture
def root(scored, tmp_path):
    return shutil.copytree(scored, tmp_path / "copy")


@pytest.fixture(scope="module")
def section(scored):
    return analyse([load(scored)], "rouge1")[0]


def study(root):
    return [load(root, ["mini-bilstm-plain-1", "mini-bilstm-gpt-1", "lead3", "markup"], label) for label in LABELS]


@pytest.fixture(scope="module")
def report(scored):
    write_report(study(scored), ReportSettings(samples=2), scored / "report")
    return scored / "report"


def run_plot(root, monkeypatch, matrix, baselines):
    params = yaml.safe_load((ROOT / "params.yaml").read_bytes()) | {"matrix": matrix, "baselines": baselines}
    params["local"]["corpus"] = "/home/ann/chats.csv"
    (root / "params.yaml").write_text(yaml.safe_dump(params))
    monkeypatch.chdir(root)
    context._params.cache_clear()
    try:
        plot.main(root / "evalset", root / "runs", root / "plots")
    finally:
        context._params.cache_clear()
    return (root / "plots" / "results.md").read_text(encoding="utf-8")


def test_metrics_are_flat_and_say_which_articles(scored):
    assert json.loads((scored / "metrics" / "mini-bilstm-gpt-1.json").read_text()) == {
        **{"rouge1": 60, "rouge2": 55.56, "rougeL": 60, "rougeLsum": 60, "opening_rouge1": 100, "length": 10},
        # N-grams in the article, on average: 6 of 10, 5 of 9, 4 of 8 and 3 of 7.
        **{"copy_rate": 52.1, "copy_rate_1": 60, "repetition_rate": 0, "oov_rate": 0, "blank_rate": 0},
        **{"support": 55.56, "splice_rate": 100, "stutter_rate": 0},
        **{"loss": 3.142, "scored_on": "toy/test/20/ffffffff"},
    }


def test_the_score_stage_refuses_predictions_for_other_articles(root):
    write_jsonl(root / "runs" / "lead3" / "predictions.jsonl", [{"id": "a0", "prediction": "x"}])
    with pytest.raises(UserError, match=r"lead3.predictions.jsonl, line 2: not the articles"):
        score.main(root / "evalset", root / "runs" / "lead3", root / "lead3.json")


def test_run_names():
    matrix = {"seed": [1, 2], "dataset": ["mini"], "encoder": ["bilstm"], "embedding": ["plain"]}
    expected = ["mini-bilstm-plain-1", "mini-bilstm-plain-2", "mini-allennlp", "lead3"]
    assert run_names(matrix, ["lead3"], ["allennlp"]) == expected


@pytest.mark.parametrize(
    ("changes", "baselines", "shown"),
    [({"dataset": ["mini"], "embedding": ["gpt"]}, [], 1), ({"seed": []}, ["lead3"], 0), ({"seed": []}, [], 0)],
)
def test_the_plot_stage_goes_by_the_matrix_and_writes_every_file(root, monkeypatch, changes, baselines, shown):
    text = run_plot(root, monkeypatch, MATRIX | changes, baselines)
    assert {path.name for path in (root / "plots").iterdir()} == FILES
    assert text.startswith(
        f"# Results on {'chats.csv' if shown or baselines else 'toy'}, test split, 20 of 30 articles"
    )
    assert ("mini-bilstm-gpt" in text, "lead3" in text, "small" in text) == (shown, bool(baselines), False)


@pytest.mark.parametrize("name", ["predictions.jsonl", "scores.json", "system.json", "curve.csv"])
def test_a_run_with_a_missing_file_is_named(root, monkeypatch, name):
    (root / "runs" / "small-bilstm-gpt-2" / name).unlink()
    with pytest.raises(UserError, match=f"run small-bilstm-gpt-2 has no {name}"):
        run_plot(root, monkeypatch, MATRIX, [])


def test_scores_of_other_articles_are_refused(root):
    info = root / "evalset" / "info.json"
    info.write_text(info.read_text().replace("ffff", "0000"))
    with pytest.raises(UserError, match="run lead3 was scored on other articles"):
        load(root, ["lead3"])


def test_seeds_make_one_row(section):
    scores = tables(section)[0]
    row = dict(zip(scores.header, scores.rows[0], strict=True))
    assert (row["system"], row["ROUGE-1"], row["ROUGE-2"]) == ("mini-bilstm-plain", "30.00 ± 14.14", "22.22 ± 15.71")
    # Articles score 20 or 40, so a resample's mean is 20 + Binomial(20, 1/2), whose middle 95% run from 6 to 14.
    assert [*map(float, row["95% interval"].split(" to "))] == pytest.approx([26, 34], abs=1)
    assert tables(section)[2].rows[-1][:3] == ["references", "10.0", "100.0"]


def test_intervals_are_those_of_scipy(section):
    def scipys(values):
        found = stats.bootstrap([values], np.mean, method="percentile", random_state=np.random.default_rng(0))
        return pytest.approx(tuple(found.confidence_interval), abs=1.2)  # a resample's mean moves in steps of 1

    plain, gpt = (10 * np.array(hit_counts(*how)) for how in [(3, False), (6, True)])
    row = section.variants[1]
    assert section.intervals[row, "rouge1"] == scipys(gpt)
    assert section.intervals[row, "support"] == scipys((gpt - 10) / 0.9)
    # Pairing takes out what both owe to the article. With the articles in another order, the interval is far wider.
    assert section.against("plain")[0].result.interval == scipys(gpt - plain)
    assert section.against("plain")[0].result.interval != scipys(gpt - plain[::-1])


def test_a_variant_is_tested_against_the_strongest_lead_and_systems_that_differ_in_one_factor(section):
    found = {(pair.variant.name, pair.other.name): pair.result for pair in section.comparisons}
    assert {pair: round(result.difference) for pair, result in found.items()} == {
        ("mini-bilstm-gpt", "mini-bilstm-plain"): 30,
        ("small-bilstm-gpt", "small-bilstm-plain"): 0,
        ("mini-bilstm-plain", "lead3"): -20,
        ("mini-bilstm-gpt", "lead3"): 10,
        ("small-bilstm-plain", "lead3"): 20,
        ("small-bilstm-gpt", "lead3"): 20,
        ("small-bilstm-plain", "mini-bilstm-plain"): 40,
        ("small-bilstm-gpt", "mini-bilstm-gpt"): 10,
    }
    assert found["small-bilstm-gpt", "small-bilstm-plain"].p_value == 1
    # No p lies below 1 in 10,001, and there are these six tests and that of the trend.
    assert 7 / 10_001 <= found["mini-bilstm-gpt", "mini-bilstm-plain"].p_value < 0.01
    row = next(record for record in records(section) if record["system"] == "mini-bilstm-gpt")
    assert (row["rouge1_vs_plain"], row["support_vs_plain"]) == pytest.approx((30, 100 / 3), abs=0.001)


def test_findings_tell_the_gain_and_its_trend(section):
    text = " ".join(findings(section))
    assert "mini-bilstm-gpt beats plain (+30.00 ROUGE-1" in text
    assert "small-bilstm-gpt shows no clear difference from plain" in text
    assert "gains more with 3,000 training pairs than with 20,000 (+30.00" in text
    assert "Length explains little" in text


def test_findings_say_so_when_there_is_no_difference(scored):
    told = findings(analyse([load(scored, ["small-bilstm-plain-1", "small-bilstm-gpt-1"])], "rouge1")[0])
    assert "The tests show no difference between pretrained systems and their controls." in told
    assert any(sentence.startswith("With one seed") for sentence in told)


def test_findings_warn_of_length_blanks_and_seeds_that_disagree(root):
    for name, length in {"plain-1": 0, "plain-2": 5, "gpt-1": 4, "gpt-2": 9}.items():
        add_run(root, f"mini-bilstm-{name}", [" ".join(words(n)[:length]) for n in range(ARTICLES)])
    text = " ".join(findings(analyse([load(root, list(HITS)[:4])], "rouge1")[0]))
    assert "Length may explain the gain of mini-bilstm-gpt" in text
    assert "summaries of mini-bilstm-plain are blank" in text
    assert "Some seeds point the other way for mini-bilstm-gpt against mini-bilstm-plain" in text


def test_experiments_are_compared_only_on_the_same_articles(scored):
    first, second = study(scored)
    (together,) = analyse([first, second], "rouge1")
    assert len(together.against("experiment")) == 2
    assert [row.title for row in together.of_kind("baseline")] == ["lead3", "markup"]
    apart = analyse([first, replace(second, evalset=replace(second.evalset, fingerprint="other"))], "rouge1")
    assert [section.against("experiment") for section in apart] == [[], []]
    assert write.markdown(apart).startswith(write.APART)


@pytest.mark.parametrize(("earlier", "differences"), [("first", [20, 70]), ("previous", [20, 50])])
def test_an_experiment_is_tested_against_the_first_or_the_previous(root, earlier, differences):
    steps = []
    for hits in (2, 4, 9):
        add_run(root, "mini-bilstm-plain-1", hitting(hits))
        steps.append(load(root, ["mini-bilstm-plain-1"], f"step{hits}"))
    (section,) = analyse(steps, "rouge1", earlier)
    assert [pair.result.difference for pair in section.against("experiment")] == pytest.approx(differences)


def test_an_experiment_is_tested_against_one_that_differs_in_one_setting_if_there_is_one(scored):
    recipes = {"base": (1, 1), "wide": (2, 1), "both": (2, 2), "far": (3, 3)}
    steps = [
        load(scored, ["mini-bilstm-plain-1"], label, {"recipe": "r", "recipes": {"r": {"width": width, "beam": beam}}})
        for label, (width, beam) in recipes.items()
    ]
    (table,) = (table for table in tables(analyse(steps, "rouge1")[0]) if "differs in" in table.header)
    assert [row[1:3] for row in table.rows] == [["base", "width"], ["wide", "beam"], ["base", "2 settings"]]
    assert table.notes[1].startswith("Where several settings differ")


def test_scores_with_other_signatures_are_never_compared(root):
    path = root / "runs/mini-bilstm-gpt-1/scores.json"
    path.write_text(path.read_text().replace(f"copysum:{__version__}", "copysum:0.0.1"))
    new, old = analyse([load(root, ["mini-bilstm-plain-1", "mini-bilstm-gpt-1", "mini-bilstm-gpt-2"])], "rouge1")
    assert [[run.name for run in row.runs] for row in new.variants] == [["mini-bilstm-plain-1"], ["mini-bilstm-gpt-2"]]
    assert (len(old.variants), old.comparisons) == (1, [])
    assert old.title == "toy, test split, 20 of 30 articles, scored with copysum:0.0.1"


def test_merged_experiments_are_reported_as_the_whole_matrix(scored, section):
    names = list(HITS)
    parts = [load(scored, [*names[:3], "lead3"], "some"), load(scored, names[3:], "others")]
    (merged,) = analyse([Experiment.merged("thesis", parts)], "rouge1")
    assert [len(row.runs) for row in merged.variants] == [2, 2, 2, 2, 1, 1]
    assert [trend.result.difference for trend in merged.trends] == pytest.approx([30])
    assert findings(merged) == findings(section)


def test_each_embedding_has_a_colour_and_a_marker_of_its_own():
    looks = style.looks(["mine", "plain", "bert", "glove_mbert", "glove", "glove_de", "minilm"])
    assert len({look.color for look in looks.values()}) == len({look.marker for look in looks.values()}) == 7
    assert looks["bert"].color == style.looks(["plain", "bert"])["bert"].color


def test_labels_stay_text_in_the_tables(report):
    for name in ("results.csv", "curves.csv"):
        firsts = {row[0].split(":")[0] for row in csv.reader(io.StringIO((report / name).read_text(encoding="utf-8")))}
        assert {"'=1+1", LABELS[1]} <= firsts
    latex = r"50\% \& \$x\_1\$ \$\textbackslash{}no\$ \textbar{} \textless{}b\textgreater{}: mini-bilstm-gpt & "
    assert latex in (report / "results.tex").read_text(encoding="utf-8")
    assert r"| 50% \& \$x_1\$ \$\\no\$ \| \<b>: mini-bilstm-gpt " in (report / "results.md").read_text(encoding="utf-8")


def test_labels_stay_text_in_the_figures(scored):
    with style.house_style():
        figure = figures._rouge(analyse(study(scored), "rouge1"), {})
        labels = figure.axes[0].get_yticklabels()
    assert f"{LABELS[1]}: mini-bilstm-gpt" in [label.get_text() for label in labels]
    assert not any(label.get_parse_math() for label in labels)


@pytest.mark.parametrize("label", ["- a", "1. a", "> a", "# a", "[a](b) *c* `d` <i>", "a |\n| b"])
def test_a_label_stays_text_when_the_markdown_is_rendered(scored, label):
    experiments = [load(scored, ["mini-bilstm-gpt-1", "lead3"], label), load(scored, ["lead3"])]
    html = MarkdownIt().enable("table").render(write.markdown(analyse(experiments, "rouge1")))
    name = f"{escape(' '.join(label.split()))}: mini-bilstm-gpt"
    assert f"<td>{name}</td>" in html
    assert f"<li>{name} beats lead3" in html


def test_the_markdown_fits_a_terminal_and_loses_no_cell(scored):
    sections = analyse([load(scored, label="a-rather-long-label"), load(scored, ["lead3"])], "rouge1")
    text = write.markdown(sections)
    assert max(map(len, text.splitlines())) <= 100
    assert all(f" {cell} |" in text for table in tables(sections[0]) for row in table.rows for cell in row[1:])


def test_a_full_disk_leaves_the_earlier_report_whole(scored, report, tmp_path, monkeypatch):
    resource = pytest.importorskip("resource")
    out = shutil.copytree(report, tmp_path / "plots")
    monkeypatch.setattr(write, "drawings", lambda sections: {})
    monkeypatch.setattr(write, "page", lambda *arguments: "x" * 200_000)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"File too large.*plots"):
            write_report([load(scored, ["lead3"])], ReportSettings(), out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    found = {path.name: path.read_bytes() for path in tmp_path.rglob("*") if path != out}
    assert found == {name: (report / name).read_bytes() for name in FILES}


def test_the_report_repeats_byte_for_byte_and_only_the_page_holds_articles(scored, report, tmp_path):
    write_report(study(scored), ReportSettings(samples=2), tmp_path)
    assert all((tmp_path / name).read_bytes() == (report / name).read_bytes() for name in FILES)
    assert [name for name in FILES if b"confidential" in (report / name).read_bytes()] == ["report.html"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_works_offline_in_a_browser(report):
    from playwright.sync_api import sync_playwright

    address, problems, requests = (report / "report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert page.locator("caption").all_inner_texts() == [
            *("Scores", "Faithfulness", "What the summaries are made of"),
            *("Against plain", "Against lead3", "Against an earlier experiment", "The same pairs in support"),
        ]
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
        links = page.locator("details[open] a.copied").all()
        assert len(links) >= 4
        for link in links:
            link.click()
            lit = "spans => spans.filter(span => getComputedStyle(span).backgroundColor != 'rgba(0, 0, 0, 0)')"
            place = page.locator(".article span").evaluate_all(f"{lit}.map(span => span.textContent).join('')")
            assert place.strip() == link.inner_text().strip()
        assert (page.locator("details").count(), page.locator("script, b").count()) == (2, 0)
        assert page.locator("details[open] dd").last.inner_text().strip() == SCRIPT
        assert f"{LABELS[1]}: mini-bilstm-gpt" in page.locator("tbody th").all_inner_texts()
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (problems, [url for url in requests if not url.startswith("data:")]) == ([], [address])


def test_scores_by_article_open_from_a_study_and_from_a_workspace(tmp_path):
    released = Path(__file__).parent / "released/0.1.0"
    study, runs = article_scores(released / "results/trial"), article_scores(released / "data/runs")
    assert study.groupby("experiment").size().to_dict() == {"one": 3 * 12, "two": 4 * 12}
    means = runs.groupby("run").rouge1.mean().round(2).to_dict()
    assert means == {path.stem: json.loads(path.read_text())["rouge1"] for path in (released / "metrics").iterdir()}
    with pytest.raises(UserError, match="holds no scores"):
        article_scores(tmp_path)


@pytest.mark.parametrize("study", ["german", "ablation"])
def test_the_kept_studies_give_the_scores_and_tests_that_they_did(study, tmp_path):
    stored, experiments = pandas.read_csv(ROOT / "results" / study / "results.csv"), []
    for label in stored.experiment.dropna().unique():
        folder = ROOT / "results" / study / label.removeprefix(study)
        shutil.unpack_archive(folder / "scores.zip", data := tmp_path / label)
        names = sorted(path.name for path in (data / "runs").iterdir())
        experiments.append(Experiment.load(label, "", names, data / "runs", data / "evalset", texts=False))
    measure = {"german": "rouge2", "ablation": "rouge1"}[study]
    (section,) = analyse(experiments, measure, "previous")
    found = pandas.DataFrame(records(section))
    columns = [name for name in stored if name.startswith(measure) and not name.endswith(("_system", "_sd"))]
    ours, theirs = (frame.set_index(["experiment", "system"])[columns].sort_index() for frame in (found, stored))
    pandas.testing.assert_frame_equal(ours, theirs, atol=1e-4)
