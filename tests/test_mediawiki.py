import re
from xml.sax.saxutils import escape

from copysum.corpus.mediawiki import lead_and_body
from copysum.corpus.pairs import Tally, read_corpus
from copysum.corpus.settings import CorpusSettings

ARTICLE = """{{Infobox Ort
| Name = Aach
}}
[[Datei:Aach.jpg|mini|Die [[Kirche]] im Ort.]]
'''Aach''' ({{IPA|ax}}; {{laS|Aqua}}) ist eine [[Stadt]] am [[Rhein|Fluss]].<ref name="a">Beleg.</ref>
Sie hat {{EWZ|DE|1}} Einwohner. Sie ist 3&nbsp;km lang.<ref name="a" />

== Geschichte <!-- alt --> ==
Der Ort wurde im Jahr 1100 erstmals in einer [https://example.org Urkunde] erwähnt.
* Ein Punkt.
{| class="wikitable"
| Eine Zelle.
|}
=== Heute ===
Heute leben dort {{formatnum:2000}} Menschen.
== Literatur ==
Ein Buch.
=== Romane ===
Ein Roman.
[[Kategorie:Ort]]
"""
LEAD = "Aach (Aqua) ist eine Stadt am Fluss. Sie ist 3 km lang."
BODY = "Der Ort wurde im Jahr 1100 erstmals in einer Urkunde erwähnt.\nHeute leben dort 2000 Menschen."


def dump(pages):
    parts = (
        f"<page><title>{title}</title><ns>{space}</ns><revision><text>{escape(text)}</text></revision></page>"
        for title, space, text in pages
    )
    return f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">{"".join(parts)}</mediawiki>'


def read(path, tmp_path, **settings):
    tally = Tally()
    return [record for _, record in read_corpus(CorpusSettings(**settings), path, path.parent, tally)], tally


def test_markup_is_removed():
    assert lead_and_body(ARTICLE) == (LEAD, BODY)


def test_only_articles_become_pairs(tmp_path):
    path = tmp_path / "dump.xml"
    pages = [
        ("Ach", 0, "#WEITERLEITUNG [[Aach]]"),
        ("Liste der Orte", 0, ARTICLE),
        ("Bank", 0, ARTICLE + "{{Begriffsklärung}}"),
        ("Diskussion:Aach", 1, ARTICLE),
        ("Kurz", 0, "Nur ein Satz."),
        ("Aach", 0, "{{Begriffsklärungshinweis}}\n" + ARTICLE),
    ]
    path.write_text(dump(pages), encoding="utf-8")
    records, tally = read(path, tmp_path)
    assert records == [{"id": "Aach", "document": BODY, "summary": LEAD}]
    causes = ["a redirect", "a list", "a disambiguation page", "not an article", "no document"]
    assert tally.left_out == dict.fromkeys(causes, 1)


def test_workers_keep_the_order_and_stop_at_the_limit(tmp_path):
    path = tmp_path / "dump.xml"
    path.write_text(dump((f"Ort {n}", 0, ARTICLE) for n in range(2000)) + "never reached", encoding="utf-8")
    records, _ = read(path, tmp_path, limit=150)
    assert [record["id"] for record in records] == [f"Ort {n}" for n in range(150)]


def test_real_pages_are_clean(real_data, tmp_path):
    records, _ = read(real_data / "formats" / "dewiki-sample.xml.bz2", tmp_path)
    assert [record["id"] for record in records] == ["Arthur Schopenhauer", "Berlin"]
    for record in records:
        assert record["summary"].startswith(record["id"])
        assert len(record["document"]) > 10 * len(record["summary"])
        assert not re.search(r"[{}|<>=\0]|\[\[|''|&\w+;|Datei:|Kategorie:", record["summary"] + record["document"])
    assert "rund Millionen" not in records[1]["summary"]
