"""What the report says of controls, faults, unranked systems and the corpus."""

import csv
import io
import shutil
from dataclasses import replace

import pytest
from matplotlib.text import Text

from copysum.report import figures, style
from copysum.report.analysis import analyse
from copysum.report.caveats import caveats, faults
from copysum.report.experiments import Experiment
from copysum.report.findings import findings, headline
from copysum.report.records import article_scores, records
from copysum.report.settings import ReportSettings
from copysum.report.tables import tables
from copysum.report.write import csv_text, latex, markdown, page, write_report
from tests.scored_runs import ARTICLES, hitting, words, write_articles, write_run

TOP = "fine-tuned encoder and decoder"
# By name: the mean hits, the training pairs, and the factors model and pretrained.
MODELS = {
    "tiny-bart": (6, 1_000, "bart", True),
    "tiny-random": (2, 1_000, "bart", False),
    "mini-bart": (8, 3_000, "bart", True),
    "mini-random": (4, 3_000, "bart", False),
    "mini-t5": (7, 3_000, "t5", True),
    "mini-leaky": (9, 3_000, "bart-toy", True),
}


def baseline(name, **about):
    return {"kind": name, "role": "baseline", "variant": name} | about


def section_of(root):
    names = [name for name in MODELS if (root / "runs" / name).exists()]
    names += sorted({path.name for path in (root / "runs").iterdir()} - {*names})
    return analyse([Experiment.load("x", "x", names, root / "runs", root / "evalset")], "rouge1")[0]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("ladder")
    write_articles(root, also_in_train=3)
    for name, (hits, pairs, model, pretrained) in MODELS.items():
        about = {"kind": "seq2seq", "role": "trained", "variant": name, "family": "seq2seq", "train_pairs": pairs}
        about |= dict(zip(("dataset", "series"), name.split("-"), strict=True))
        about |= {"factors": {"model": model, "pretrained": str(pretrained)}, "rung": "no pretraining"}
        about |= {"control": {"pretrained": "False"}, "rung": TOP} if pretrained else {}
        write_run(root, name, about | {"unranked": "bart-toy was trained on toy" * ("leaky" in name)}, hitting(hits))
    write_run(root, "oracle", baseline("oracle", unranked="it reads the reference"), hitting(9))
    return root


@pytest.fixture(scope="module")
def section(root):
    return section_of(root)


def drawn(draw, section):
    with style.house_style():
        return draw([section], style.looks(row.series for row in section.of_kind("trained")))


def test_a_run_is_paired_with_its_control_and_else_only_across_one_factor(section):
    pairs = [(pair.against, pair.variant.name, pair.other.name) for pair in section.comparisons]
    assert [pair for pair in pairs if pair[0] != "rival"] == [
        *(("plain", "tiny-bart", "tiny-random"), ("plain", "mini-bart", "mini-random")),
        *(("factor", "mini-bart", "tiny-bart"), ("factor", "mini-random", "tiny-random")),
        ("factor", "mini-t5", "mini-bart"),
    ]
    told = "What pretraining gives mini-t5 is not tested: that takes a run with pretrained set to False"
    assert told in " ".join(findings(section))


def test_a_pretrained_system_is_also_tested_against_the_best_without_pretraining(root, tmp_path):
    shutil.copytree(root, tmp_path, dirs_exist_ok=True)
    about = {"kind": "extractor", "role": "trained", "variant": "mini-picker", "dataset": "mini", "train_pairs": 3_000}
    write_run(tmp_path, "mini-picker", about | {"rung": "no pretraining"}, hitting(7))
    section = section_of(tmp_path)
    found = {(pair.variant.name, pair.other.name): pair.result.difference for pair in section.against("rival")}
    # A hit is worth 10 points: 6 against 2, 8 against 7, and 7 against 7.
    assert found == pytest.approx(
        {("tiny-bart", "tiny-random"): 40, ("mini-bart", "mini-picker"): 10, ("mini-t5", "mini-picker"): 0}
    )
    assert (section.family("plain"), section.family("rival")) == (3, 4)  # each with one trend
    told = " ".join(findings(section))
    assert f'the rung "{TOP}" changes ROUGE-1 by +0.00 to +40.00: a higher score in 2 of 3 comparisons' in told
    assert "bart gains more with 1,000 training pairs than with 3,000 (+30.00 ROUGE-1" in told
    (table,) = (table for table in tables(section) if table.title == "Against the best system without pretraining")
    assert table.rows[1][:3] == ["mini-bart", "mini-picker", "+10.00"]


def test_no_second_test_is_made_where_each_control_is_the_best_without_pretraining(root, tmp_path):
    shutil.copytree(root, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("mini-t5"))
    section = section_of(tmp_path)
    assert (len(section.against("plain")), section.against("rival"), section.rival_trends) == (2, [], [])


def test_the_finding_is_one_sentence_and_opens_the_report(section):
    # Articles score 70 or 90, and have 6 or 8 of 9 word pairs.
    low, high = section.intervals[section.ranking[0], "rouge1"]
    assert (low, high) == pytest.approx((76, 84), abs=1)
    finding = f"On toy, the best system is mini-bart, with a ROUGE-1 of 80.00 (95% interval {low:.2f} to {high:.2f})"
    finding += " and support of 77.8 out of 100"
    assert headline(section, "3 minutes") == f"{finding}, at a cost of 3 minutes."
    assert findings(section)[0] == f"{finding}."
    opening = (
        f"# Results on toy, test split, 20 of 30 articles {finding}. A reference has 10 words on average, and 100%"
    )
    assert " ".join(markdown([section]).split()).startswith(opening)


def test_an_unranked_run_is_marked_wherever_it_appears(root, section):
    texts = [markdown([section]), latex([section]), page([section], {}, 2)]
    for draw in (
        figures._rouge,
        figures._faithfulness,
        figures._ladder,
        figures._gain,
        figures._curves,
        figures._length,
    ):
        texts.append("\n".join(text.get_text() for text in drawn(draw, section).findobj(Text)))
    for name, reason in {"leaky": "bart-toy was trained on toy", "oracle": "it reads the reference"}.items():
        after = [" ".join(part.split()) for text in texts for part in text.split(name)[1:]]
        assert len(after) > 10
        assert [part[:40] for part in after if not part.startswith(("(unranked)", f"({reason})"))] == []
    rows = csv.DictReader(io.StringIO(csv_text(list(records(section)), [])))
    assert [row["system"] for row in rows if row["unranked"]] == ["mini-leaky", "oracle"]
    assert set(article_scores(root / "runs").query("unranked != ''").run) == {"mini-leaky", "oracle"}


@pytest.mark.parametrize(
    ("path", "factors", "method", "unranked"),
    [
        ("/data/SAMSum.csv", {"model": "a/bart-samsum"}, {}, "a/bart-samsum was trained on SAMSum"),
        ("/data/samsum", {"file": "bart-samsum"}, {}, "bart-samsum was trained on SAMSum"),
        ("/data/samsum", {"file": "bart-samsum"}, {"unranked": ""}, ""),
        ("/data/samsum", {"model": "a/bart-samsum", "pretrained": "False"}, {}, ""),
        ("/data/chats.csv", {"model": "a/bart-samsum"}, {}, ""),
    ],
)
def test_a_users_copy_of_a_corpus_is_known_by_its_name(section, path, factors, method, unranked):
    params = {"local": {"corpus": path}, "methods": {"mine": method}}
    run = replace(section.variants[0].runs[0], name="mine", system=baseline("mine", factors=factors), params=params)
    assert run.about.unranked == unranked


def test_the_ladder_has_a_line_for_each_rung_through_its_best_ranked_systems(section):
    (ax,) = drawn(figures._ladder, section).axes
    lines = {line.get_label(): line for line in ax.lines}
    assert {name: line.get_ydata().round().tolist() for name, line in lines.items()} == {
        "no pretraining": [20, 40],
        TOP: [60, 80],
    }
    assert lines[TOP].get_xdata() == pytest.approx([1_000, 3_000], rel=0.05)
    bars = [y for bar in ax.collections[1].get_segments() for y in bar[:, 1]]
    assert bars == pytest.approx([56, 64, 76, 84], abs=1)


def test_the_faithfulness_figure_has_support_across_and_rouge_up(section):
    (ax,) = drawn(figures._faithfulness, section).axes
    points = {note.get_text(): note.xy for note in ax.texts}
    assert points["mini-t5"] == pytest.approx((600 / 9, 70), abs=0.001)
    assert (len(points), ax.get_xlabel(), ax.get_ylabel()) == (7, "support", "ROUGE-1")


def test_documents_that_also_stand_in_train_are_told(section):
    for text in (markdown([section]), latex([section]), page([section], {}, 0)):
        assert "the training split also holds 3 of the 20 scored documents" in " ".join(text.split())


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ([0, 1, 2, 3], []),
        ([], ["blank"]),
        ([0, 1, 2, 3, 4, 5, 6, 7, 6], ["stutters"]),
        ([0, 1, 5, 6], ["splices"]),
        ([0, 0, 5], ["stutters", "splices"]),
    ],
)
def test_a_fault_is_told_beside_the_score(tmp_path, order, expected):
    write_articles(tmp_path)
    summaries = [" ".join(words(n)[k] for k in (order if n < 5 else range(4))) for n in range(ARTICLES)]
    write_run(tmp_path, "mine", baseline("mine"), summaries)
    section = section_of(tmp_path)
    scores = tables(section)[0]
    assert faults(section.variants[0], section) == expected
    assert (scores.header[3], scores.rows[0][3]) == ("warning", ", ".join(expected)) or not expected
    assert ("warning" in scores.header, ", but it " in headline(section)) == (bool(expected),) * 2
    assert [note.partition(" of the")[0] for note in scores.notes[1:]] == [f'Warning "{f}": 25%' for f in expected]


def test_too_many_tests_for_any_to_succeed_are_told(section):
    crowded = replace(section, comparisons=section.against("factor")[:1] * 501)  # 501 / 10,001 is above 0.05
    assert ["no p can fall below 0.05" in " ".join(caveats(one)) for one in (section, crowded)] == [False, True]


def test_a_repeat_that_is_copied_from_the_article_is_no_fault(tmp_path):
    write_articles(tmp_path, [{"document": "it grew more and more", "summary": "it grew"}])
    write_run(tmp_path, "mine", baseline("mine"), ["it grew more and more"])
    section = section_of(tmp_path)
    assert (section.variants[0].score("stutter_rate"), faults(section.variants[0], section)) == (100, [])


def test_a_system_that_writes_its_own_words_is_not_said_to_splice(section):
    assert section.variants[0].score("splice_rate") == 100
    assert faults(section.variants[0], section) == []
    assert any("cannot judge a system that writes its own words: tiny-bart" in note for note in caveats(section))


@pytest.mark.filterwarnings("error")
def test_one_pair_and_blank_runs_give_a_whole_report(tmp_path):
    write_articles(tmp_path, [{"document": "", "summary": "a b"}], corpus="新闻")
    for name in ("plain", "bert"):
        about = {"kind": "trained", "dataset": "mini", "encoder": "bilstm", "embedding": name, "train_pairs": 1}
        write_run(tmp_path, name, about, [""])
    write_report(section_of(tmp_path).experiments, ReportSettings(), tmp_path / "plots")
    text = " ".join((tmp_path / "plots/results.md").read_text(encoding="utf-8").split())
    assert "On 新闻, no system scores above 0 in ROUGE-1." in text
    assert "only one article was scored" in text
    assert 'Warning "blank": 100% of the summaries of mini-bilstm-bert and mini-bilstm-plain are blank' in text
    assert "nan" not in text
