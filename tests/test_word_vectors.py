import bz2
import gzip
import io
import lzma
import unicodedata
import zipfile

import numpy as np
import pytest

from copysum.embeddings.vectors import Coverage, vocabulary_vectors
from copysum.errors import UserError
from copysum.text.vocabulary import PAD, SPECIALS, Vocabulary
from tests.tiny_models import tiny_vectors

CLEAN = "the 1 2 3\nbär -0.5 1e-1 0\n"


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(f"glove/{name}.txt", text)
    return data.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, words=("bär", "the"), width=3, lowercase=True, member=None):
        path = tmp_path / "vectors"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        matrix, coverage = vocabulary_vectors(path, width, Vocabulary(words, lowercase), member)
        return matrix[len(SPECIALS) :], coverage

    return read


SAVED = {
    "clean": CLEAN,
    "word2vec header": "2 3\n" + CLEAN.replace("\n", " \n"),
    "BOM and header": "\ufeff2 3\r\n" + CLEAN,
    "BOM": "\ufeff" + CLEAN,
    "CRLF and empty lines": CLEAN.replace("\n", "\r\n\r\n"),
    "no last newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(" ", "\t"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "gz": gzip.compress(CLEAN.encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(only=CLEAN),
    "zip of several widths": zipped(narrow="the 1 2\n", right=CLEAN, wide="the 1 2 3 4\n", readme="Our vectors."),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_matrix(read, name):
    matrix, coverage = read(SAVED[name])
    np.testing.assert_array_equal(matrix, np.array([[-0.5, 0.1, 0], [1, 2, 3]], np.float32))
    assert coverage == Coverage(words=2, exact=2, other_case=0)


def test_a_member_can_be_named(read):
    archive = zipped(one=CLEAN, other="the 7 8 9\n")
    assert read(archive, member="other.txt")[0][1].tolist() == [7, 8, 9]
    with pytest.raises(UserError, match=r"2 files of width 3: .*glove/one\.txt"):
        read(archive)


def test_a_word_may_hold_spaces_or_be_a_number(read):
    text = "route 66 9 9 9\n. . . 4 4 4\nat\xa0home 5 5 5\n1999 6 6 6\n\x85 0 0 0\nroute 7 7 7\nat 8 8 8\n"
    matrix, _ = read(text, ["route 66", ". . .", "at\xa0home", "1999", "route", "at"])
    assert matrix.tolist() == [[number] * 3 for number in (9, 4, 5, 6, 7, 8)]


def test_case_falls_back_only_where_the_exact_word_is_missing(read):
    text = "essen 1 1 1\nEssen 2 2 2\nhaus 3 3 3\nParis 4 4 4\nPARIS 5 5 5\n"
    matrix, coverage = read(text, ["Essen", "essen", "Haus", "paris"], lowercase=False)
    assert matrix[:3, 0].tolist() == [2, 1, 3]
    assert str(coverage) == "3 of 4 words have a vector (75.0%), 1 of them in another case"
    assert read(text, ["essen", "paris"], lowercase=True)[0][:, 0].tolist() == [1, 4]


def test_missing_words_start_at_the_scale_of_the_found_ones(tmp_path):
    words = [f"w{number}" for number in range(400)]
    path = tiny_vectors(tmp_path / "vectors.txt", words[:200], 50)  # drawn with a deviation of 0.5
    matrix, _ = vocabulary_vectors(path, 50, Vocabulary(words, True))
    assert matrix[-200:].std() == pytest.approx(0.5, abs=0.02)
    assert not matrix[PAD].any()
    np.testing.assert_array_equal(matrix, vocabulary_vectors(path, 50, Vocabulary(words, True))[0])


@pytest.mark.parametrize(("found", "configured"), [(100, 300), (300, 100)])
@pytest.mark.parametrize("header", [False, True])
def test_another_width_is_one_error_that_names_both(read, found, configured, header):
    with pytest.raises(UserError, match=f"width {found}, .* is {configured}"):
        read(f"1 {found}\n" * header + "the" + " 0.5" * found, width=configured)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "cut 1", "line 3: 1 numbers, not 3"),
        ("5 3\n" + CLEAN, "has 2 words, not 5"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged or cut off"),
        (zipped(only=CLEAN)[:-30], "damaged or cut off"),
        ("a 1 2 3\nthe 1 nan 3\n", "line 2: .* no finite number"),
        ("a 1 2 3\nthe 1,5 2 3\n", "line 2: .* no finite number"),
        ("<!DOCTYPE html>\n<p>Sign in</p>\n", "not GloVe or word2vec text"),
        (b"1 3\nthe " + np.ones(3, np.float32).tobytes(), "not GloVe or word2vec text"),
        ("", "not GloVe or word2vec text"),
        ("x" * 5_000_001, "over 5,000,000 characters"),
        ("zork 1 2 3\n", "none of the vocabulary's 2 words"),
    ],
    ids=range(11),
)
def test_a_broken_file_gives_one_line(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_real_glove(real_data):
    path = real_data / "glove" / "glove.6B.100d.60k.txt.gz"
    matrix, coverage = vocabulary_vectors(path, 100, Vocabulary(["The", "zorkzork"], False))
    assert matrix[len(SPECIALS), :3] == pytest.approx([-0.038194, -0.24487, 0.72812])
    assert coverage == Coverage(words=2, exact=0, other_case=1)
