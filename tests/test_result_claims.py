"""The manual's figures are those of the stored results.

A figure is a number with decimals, an interval of two, or an amount such as `9 minutes`. It must stand in a results
file that its section links to. Counts such as `5 of 30` are the concern of test_label_claims.py.
"""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SOURCE = re.compile(r"\]\(([^)\s#]*(?:(?:results/[^/]+|plots)/results\.md|published\.py))[#)]")
CODE_AND_TABLES_OF_SETTINGS = re.compile(r"(?ms)```.*?```|^\| (?:key|entry|what \| limit) \|.*?(?:\n\n|\Z)")
VERSIONED = "[Rr]eleases?|AllenNLP|Python|Table|torch|glibc|T5|CNN/DailyMail|notes on|Apache-|GPL-|doi:"
NO_FIGURES = re.compile(rf"`[^`]*`|\]\([^)]*\)|(?:{VERSIONED}) ?[\d.]+(?: (?:and|to) [\d.]+)?|95%")
# Thresholds and limits that the prose names. They are set in the code, and not measured.
SETTINGS = {
    "endpoint.md": ["0.7"],
    "report.md": ["60%", "0.05"],
    "studies.md": ["50 MB"],
    "truth.md": ["60%"],
    "your-own-data.md": ["25%", "20 minutes"],
}
NUMBER = r"[+-]?\d+\.\d+"
INTERVAL = rf"(?:(?<=\()|(?<=interval )){NUMBER} to {NUMBER}"
AMOUNT = r"\d+(?:%| (?:[GM]B|s|seconds|minutes|hours|times)\b)"
FIGURE = re.compile(rf"{INTERVAL}|(?<![\w.])(?:{NUMBER}|{AMOUNT})")


def is_stored(figure, stored):
    """A figure without a sign may be a loss, as in "it loses 5.00". The ends of an interval keep their signs."""
    ends = [(r"\+?" if end[0].isdigit() else "") + re.escape(end) for end in figure.split(" to ")]
    before = r"(?<![\d.-])" if len(ends) == 2 else r"(?<![\d.])"
    return re.search(before + " to ".join(ends) + r"(?!\d)", stored)


def wrong_figures(text, folder):
    for section in re.split(r"(?m)^#+ .*", CODE_AND_TABLES_OF_SETTINGS.sub("", text)):
        files = SOURCE.findall(section)
        stored = " ".join(" ".join((folder / file).read_text(encoding="utf-8") for file in files).split())
        figures = FIGURE.findall(NO_FIGURES.sub("", " ".join(section.split())))
        yield from (figure for figure in figures if not is_stored(figure, stored))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_figure_stands_in_the_results_that_its_section_links_to(page):
    assert list(wrong_figures(page.read_text(encoding="utf-8"), page.parent)) == SETTINGS.get(page.name, [])


@pytest.mark.parametrize(
    ("claim", "wrong"),
    [
        ("It gains 1.59 (1.19 to 2.01) in release 0.3.", []),
        ("It gains 1.58.", ["1.58"]),
        ("It gains 1.5.", ["1.5"]),
        ("It changes by -1.59.", ["-1.59"]),
        ("It gains 1.59 (1.19 to 2.02).", ["1.19 to 2.02"]),
        ("It takes 9 minutes, or 19 minutes, in 2 GB.", ["19 minutes", "2 GB"]),
        ("\n\n| key | default |\n| `rate` | 0.5 |\n\nIt gains 0.5.", ["0.5"]),
        ("\n## Another section\nIt gains 1.59.", ["1.59"]),
    ],
)
def test_a_wrong_figure_is_found(tmp_path, claim, wrong):
    (tmp_path / "plots").mkdir()
    (tmp_path / "plots/results.md").write_text("| +1.59 | +1.19 to +2.01 |\n| +1.60 | +1.20 to +2.02 | 9 minutes |")
    assert list(wrong_figures(f"[Tables](plots/results.md) {claim}", tmp_path)) == wrong
