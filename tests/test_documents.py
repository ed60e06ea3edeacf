import io
import socket
import tracemalloc
import zipfile

import pypdf
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from copysum import documents
from copysum.documents import is_document, read_document
from copysum.errors import UserError
from copysum.text.cleaning import clean
from tests.made_documents import pdf, pdf_of_streams, word, zipped

FIRST = "The harbour board voted on Monday to reopen the northern pier, which has been closed since the storm."
SECOND = "Repairs cost less than planned, said Zoë Müller."
PROSE = f"{FIRST}\n{SECOND}"

MARKDOWN = """---
title: Pier news
---
# Pier news

![A crane](crane.png)

The **harbour board** voted on
Monday to [reopen](https://example.org/a_(b)) the `northern` pier, which has
been ~~shut~~ closed since the storm.[^1]

| item | cost |
| --- | ---: |
| planks | 4,000 |

```python
print("No prose. Not at all.")
```

<!-- A remark. -->
> Repairs cost *less* than planned, said Zo&euml; Müller.

[^1]: Minutes of the board.
"""
PAGE = """<!DOCTYPE html><html><head><meta charset="latin-1"><title>Pier news</title><style>p {color: red}</style>
<script>var text = "<p>No prose.</p>";</script></head><body class="has-sidebar">
<div id="cookieBanner"><p>We value your privacy. Please accept.</p><button>OK</button></div>
<div>This site uses cookies to make it better.</div>
<header><p>The Harbour Post, since 1901.</p></header><nav><a href="/">Home</a></nav>
<ul><li><a href="/a">Sport</a><li><a href="/b">Weather</a></ul>
<div><h1>Pier news</h1><p>The <b>harbour</b> board voted on
   Monday to <a href="/x">re<i>open</i></a> the northern pier, which has been closed since the
storm.<sup><a href="#note">4</a></sup></p><figure><img src="a.png"><figcaption>A crane.</figcaption></figure>
<p style="display:none">Hidden.</p><pre><code>x = 1</code></pre>
<p>Repairs cost less than&nbsp;planned, said Zo&#235; Müller.</div>
<aside>Read more.</aside><footer>All rights reserved.</footer></body></html>"""
RTF = (
    r"{\rtf1\ansi\ansicpg1252\deff0{\fonttbl{\f0\fswiss\fcharset0 Arial;}}{\info{\title Pier}}{\header Draft\par}"
    r"\f0 The {\b harbour} board voted on Monday to {\field{\*\fldinst{HYPERLINK "
    r'"https://example.org"}}{\fldrslt reopen}} the northern pier, which has been closed since the storm.\par'
    "\n{\\pict " + "0f" * 200 + r"}\trowd planks\cell 4,000\cell\row "
    r"Repairs cost less than planned, said Zo\u235? M\'fcller.\par}"
)


def read(name, content):
    data = content.encode() if isinstance(content, str) else content
    return clean(read_document(name, data, bytes.decode))


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a library tried to fetch something"))


@pytest.mark.parametrize(
    ("suffix", "text"), [("md", MARKDOWN), ("HTML", PAGE), ("rtf", RTF)], ids=["md", "html", "rtf"]
)
def test_markup_gives_its_prose_as_a_file_and_as_a_string(suffix, text):
    assert is_document(f"news.{suffix}")
    assert read(f"news.{suffix}", text) == read("standard input", text.replace("\n", "\r\n")) == clean(text) == PROSE


def test_a_page_without_telling_tags_loses_what_stands_around_its_article():
    story = [
        f"On day {n} the board met at the pier, and its members spoke at length about the repairs." for n in range(9)
    ]
    page = (
        "<html><body><div class='top'><div>Log in</div><div>Monday</div></div><div class='entry-content'>"
        + "".join(f"<p>{paragraph}</p>" for paragraph in story)
        + "</div><div class='end'><div>Imprint</div></div></body></html>"
    )
    assert read("a.html", page) == "\n".join(story)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.md", "Do this:\n\n1. buy planks\n1. fix the pier", "Do this:\n- buy planks\n- fix the pier"),
        ("a.md", "**Ann:** are you there\n**Bob:** yes", "Ann: are you there\nBob: yes"),
        ("a.md", "1931. It opened with a List<T> and <unk>.", "1931. It opened with a List<T> and <unk>."),
        ("a.md", "# Pier news", "Pier news"),
        ("a.md", "```\nThe pier reopens.\n```", "The pier reopens."),
        ("a.html", "<table><tr><td>Ann<td>It is open.<tr><td>Bob<td>Good.</table>", "Ann: It is open.\nBob: Good."),
        ("a.html", "<html><div class=share>The pier reopens.</div>", "The pier reopens."),
        ("a.html", "<html><p>Join us.</p><article><p>The pier reopens in May.</article>", "The pier reopens in May."),
        ("a.txt", "It is <b>open</b>.<br />Go if 2 < 3.\nGood.", "It is open.\nGo if 2 < 3.\nGood."),
        ("a.doc", r"{\rtf1{\fonttbl{\f1\fcharset204 X;}}\f1 \'e4\'e0 \u-10179?\u-8704?}", "да 😀"),
    ],
)
def test_small_documents(name, text, expected):
    assert read(name, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "WEBVTT - a meeting\n\nNOTE by hand\n\nintro\n00:01.000 --> 00:02.000 align:start\n<v Ann Lee>The pier\n\n"
        "00:02.000 --> 00:03.000\n<v Ann Lee><i>reopens</i> in</v>\n\n00:03.000 --> 00:04.000\nMay. [applause]\n\n"
        "00:04.000 --> 00:05.000\n<v.loud Bob>Tom &amp; I agree.\n",
        "1\r\n00:00:01,000 --> 00:00:02,000\r\nAnn Lee: The pier\r\n \r\n2\r\n00:00:02,000 --> 00:00:03,000\r\n"
        "{\\an8}reopens in\r\n3\r\n00:00:03,000 --> 00:00:04,000\r\nMay.\r\n- Bob: Tom & I agree.\r\n",
        # Lines that roll up, and then a line that grows.
        "WEBVTT\nKind: captions\n\n00:01.000 --> 00:02.000\n \nAnn Lee: The<00:01.500><c> pier</c>\n\n"
        "00:02.000 --> 00:02.010\nAnn Lee: The pier\n \n\n00:02.010 --> 00:03.000\nAnn Lee: The pier\n"
        "reopens in May.\n\n00:03.000 --> 00:04.000\n>> Bob: Tom\n\n00:04.000 --> 00:05.000\n>> Bob: Tom & I agree.\n",
    ],
    ids=["vtt", "srt", "rolling"],
)
def test_captions_give_whole_sentences_with_their_speakers(text):
    assert read("talk.srt", text) == clean(text) == "Ann Lee: The pier reopens in May.\nBob: Tom & I agree."


def test_a_pdf_loses_its_headers_and_page_numbers_and_its_lines_are_joined():
    file = pdf(
        [
            (800, 11, "Minutes of the board"),
            (750, 18, "Pier news"),
            (720, 11, "The harbour board voted on Monday to re-"),
            (707, 11, "open the northern pier, which has been"),
            (40, 11, "Page 1 of 2"),
        ],
        [(800, 11, "Minutes of the board"), (750, 11, "closed since the storm."), (720, 11, SECOND), (40, 11, "- 2 -")],
    )
    assert read("a.pdf", file) == read("standard input", file) == PROSE


def test_a_header_that_changes_is_known_by_its_page_number():
    texts = {"Piers 7": "One is open.", "8 Tolls": "Two is shut.", "Boats 9": "Three is new."}
    pages = [[(800, 11, header), (700, 11, text), (600, 11, text.upper())] for header, text in texts.items()]
    assert read("a.pdf", pdf(*pages)).split("\n")[::2] == list(texts.values())


def test_a_page_that_a_browser_printed_loses_its_date_and_address():
    lines = [(820, 8, "3/14/25, 9:05 AM Pier news"), (700, 11, SECOND), (20, 8, "https://example.org/pier 1/1")]
    assert read("a.pdf", pdf(lines)) == SECOND


def test_the_scanned_pages_of_a_pdf_are_named_and_blank_ones_are_not(capsys):
    text, number = b"BT /F 11 Tf 60 700 Td (The pier reopens.) Tj ET ", b"BT /F 9 Tf 60 40 Td (4) Tj ET"
    picture = b"BI /W 1 /H 1 /BPC 8 /CS /G ID x EI "
    assert read("a.pdf", pdf_of_streams([text + picture, picture, b"", picture + number])) == "The pier reopens."
    assert "a.pdf: pages that are only a picture are not read: 2, 4." in capsys.readouterr().err


def test_a_word_file_gives_its_text_as_it_stands_after_tracked_changes():
    def change(document):
        document.sections[0].header.paragraphs[0].text = "Draft"
        table = document.add_table(1, 2)
        table.cell(0, 0).text, table.cell(0, 1).text = "planks", "4,000"
        paragraph = document.add_paragraph("Repairs cost ")._p
        paragraph.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>more</w:delText></w:r></w:del>"))
        paragraph.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>{SECOND[13:]}</w:t></w:r></w:ins>"))
        for item in ("buy planks", "fix the pier"):
            document.add_paragraph(item, "List Number")

    assert read("a.docx", word(("Pier news", "Heading 1"), FIRST, change=change)) == (
        f"{PROSE}\n- buy planks\n- fix the pier"
    )


def encrypted(password):
    writer, file = pypdf.PdfWriter(clone_from=io.BytesIO(pdf([(700, 11, SECOND)]))), io.BytesIO()
    writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file)
    return file.getvalue()


def test_a_pdf_that_opens_without_a_password_is_read():
    assert read("a.pdf", encrypted("")) == SECOND


REFUSED = {
    "scan.pdf": (lambda: pdf([], [(40, 11, "2")]), "has no text.*OCR"),
    "locked.pdf": (lambda: encrypted("secret"), "encrypted"),
    "cut.pdf": (lambda: pdf([(700, 11, SECOND)])[:300], "damaged, cut off, or no PDF"),
    "text.pdf": (lambda: FIRST, "no PDF"),
    "old.doc": (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500), "old Word file.*Save it as .docx"),
    "cut.docx": (lambda: word(FIRST)[:5000], "damaged, cut off, or no Word"),
    "cut.rtf": (lambda: RTF[:-20], "cut off"),
    "a.odt": (lambda: zipped("content.xml", b"<a/>", 1), ".odt is not read"),
    "photo.txt": (lambda: b"\x89PNG\r\n", "picture"),
    "a.srt": (lambda: FIRST, "no captions"),
    "empty.html": (lambda: "<html><script>x</script></html>", "holds no text"),
    "empty.docx": (lambda: b"", "holds no text"),
    "bomb.docx": (lambda: zipped("word/document.xml", bytes(1 << 20), 32), "unpacks to over 30 MB"),
    "media.docx": (lambda: zipped("word/media/a.png", bytes(1 << 20), 48), "unpacks to over 200 times"),
    "tags.docx": (lambda: zipped("word/document.xml", b"<a/>" * 1000, 600), "over 500,000 tags"),
    "bomb.pdf": (lambda: pdf_of_streams([b"0 0 m " * 2_000_000]), "unpacks to far more"),
    "pages.pdf": (lambda: pdf_of_streams([b"0 0 m " * 200_000], [0] * 100), "unpacks to far more"),
    "deep.html": (lambda: "<div>" * 100_000 + FIRST, "nested over 200"),
    "tags.html": (lambda: "<p>" * 600_000, "over 500,000 tags"),
    "quotes.md": (lambda: ">" * 100_000 + FIRST, "nested over 200"),
    "links.md": (lambda: "[" * 100_000 + FIRST, "nested over 200"),
    "list.md": (lambda: "".join("  " * depth + "- a\n" for depth in range(110)), "nested over 200"),
    "deep.rtf": (lambda: "{\\rtf1" + "{" * 1_000_000, "nested over 200"),
    "long.md": (lambda: "word " * 1_100_000, "over 5,000,000 characters"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_is_refused_with_its_cause_and_little_memory(name):
    make, cause = REFUSED[name]
    content = make()
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match=f"^{name}.*{cause}"):
            read(name, content)
        assert tracemalloc.get_traced_memory()[1] < 60_000_000
    finally:
        tracemalloc.stop()


def test_a_file_over_the_limit_is_not_parsed(monkeypatch):
    monkeypatch.setattr(documents, "MAX_BYTES", 1_000_000)
    with pytest.raises(UserError, match="over 1 MB"):
        read("a.html", "a" * 1_000_001)


def test_a_word_file_reads_no_other_file(tmp_path):
    (tmp_path / "other.txt").write_text("Private.")
    with io.BytesIO(word("MARK")) as file, io.BytesIO() as changed:
        with zipfile.ZipFile(file) as source, zipfile.ZipFile(changed, "w") as target:
            doctype = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{(tmp_path / "other.txt").as_uri()}">]><w:document'
            for name in source.namelist():
                part = source.read(name).replace(b"<w:document", doctype.encode(), 1)
                target.writestr(name, part.replace(b"MARK", b"Public. &e;"))
        assert read("a.docx", changed.getvalue()) == "Public."
