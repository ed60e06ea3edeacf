"""Letters that a tokenizer lacks come out as they went in. All texts are invented."""

import string

import pytest
import transformers

from copysum import Summarizer
from copysum.errors import UserError
from copysum.hub.spelling import Spelling
from copysum.settings import parse
from copysum.systems.copynet.settings import SavedDecoding
from copysum.systems.copynet.system import CopyNetSystem
from copysum.systems.kinds import ModelEntry
from copysum.systems.seq2seq.system import Seq2SeqSystem
from copysum.systems.system import Task
from tests import test_extractor
from tests.tiny_models import _byte_pieces, _numbered, tiny_bert
from tests.tiny_seq2seq import t5
from tests.toys import toy_model, toy_records

LETTERS = string.ascii_letters + string.digits + ".,'()óü"
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def unigram():
    pieces = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *((piece, -1.0) for piece in "▁" + LETTERS)]
    return transformers.T5Tokenizer(vocab=pieces, extra_ids=0)


def uncased():
    pieces = [*SPECIAL, *LETTERS, *(f"##{letter}" for letter in LETTERS)]
    return transformers.BertTokenizer(vocab=_numbered(pieces), do_lower_case=True)


def copied(tokenizer, text):
    """What comes of a model that copies all that it reads."""
    spelling = Spelling(tokenizer)
    read = tokenizer.encode(spelling.writable(text))
    return spelling.restore(tokenizer.decode(read, skip_special_tokens=True), text)


@pytest.mark.parametrize("make", [unigram, uncased])
@pytest.mark.parametrize(
    "name", ["Łódź", "İzmir", "Nguyễn", "Þórshöfn", "Москва", "北京", "दिल्ली", "Müller", "₹500", "α", "ŁÓDŹ"]
)
def test_a_copied_word_is_whole(make, name):
    assert copied(make(), f"a bus to {name} stops") == f"a bus to {name} stops"


def test_text_that_the_tokenizer_can_spell_is_left_alone():
    bytewise = transformers.RobertaTokenizer(
        vocab=_numbered(["<s>", "<pad>", "</s>", "<unk>", *_byte_pieces()]), merges=[]
    )
    assert Spelling(bytewise).writable("Łódź 北京") == "Łódź 北京"
    assert Spelling(unigram()).writable("‘Müller’ {sang} 🙂") == "‘Müller’ {sang} 🙂"


@pytest.mark.parametrize(
    ("document", "written", "expected"),
    [
        ("Michał sang and Michal danced", "Michal danced. Michal sang", "Michal danced. Michał sang"),
        ("ŁÓDŹ has a new tram", "New tram for Lodz", "New tram for Łódź"),
        ("Łódź has a new tram", "Lódz's tram", "Łódź's tram"),
        ("the α wave was weak", "It is a weak a wave", "It is a weak α wave"),
        ("Şükür has signed", "a deal for sukur", "a deal for Şükür"),
        ("Ms Çan may come", "Can can come", "Çan can come"),
    ],
)
def test_only_the_copied_words_are_respelt(document, written, expected):
    assert Spelling(unigram()).restore(written, document) == expected


def pairs(document, summary):
    return [{"document": document, "summary": summary}] * 5


@pytest.mark.parametrize(
    ("document", "summary"),
    [
        ("мост закрыт до мая", "мост закрыт"),
        ("大桥 关闭 到 五月", "大桥 关闭"),
        ("el puente cierra dos meses", "el puente de la ciudad cierra por un año"),
    ],
)
def test_a_language_that_the_model_cannot_write_is_refused(document, summary):
    with pytest.raises(UserError, match=r"^m cannot write the language of this corpus: .* such as \w+"):
        Spelling(unigram()).refuse_foreign(pairs(document, summary), "m")


@pytest.fixture(scope="module")
def tiny_t5(tmp_path_factory):
    entry = {"kind": "seq2seq", "model": str(t5(tmp_path_factory.mktemp("t5"))), "train": {"rouge_sample": 0}}
    return parse(ModelEntry, entry, "test")


def test_training_refuses_another_script_and_learns_foreign_names(tiny_t5, monkeypatch, caplog):
    with pytest.raises(UserError, match="cannot write the language"):
        Seq2SeqSystem.train(tiny_t5, Task("ru", training=pairs("мост закрыт", "мост"), validation=toy_records(1)))
    names = pairs("a bus to Łódź", "Łódź bus")
    system = Seq2SeqSystem.train(tiny_t5, Task("en", training=names, validation=names))
    assert system.model.tokenizer.decode(system.model.pairs(names).batch([0]).labels[0]) == "Lodz bus</s>"

    monkeypatch.setattr(system.model.network, "generate", lambda documents, **_: documents)
    assert Summarizer(system).summarize("a bus to Łódź") == "a bus to Łódź" and not caplog.messages
    Summarizer(system).summarize("мост закрыт")
    assert caplog.messages == ["The model cannot write the language of 1 of 1 documents."]


def test_the_kinds_that_copy_keep_every_letter(tmp_path):
    text = "İzmir and Łódź have hired Nguyễn from 北京 for ₹500."
    copynet = CopyNetSystem(toy_model(), SavedDecoding(guard=True))
    extractor = test_extractor.fit(pairs=4, train={"epochs": 1}, model=str(tiny_bert(tmp_path, positions=48)))
    assert Summarizer(copynet).summarize(text) == Summarizer(extractor).summarize(text) == text
