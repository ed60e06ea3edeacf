import errno
import os

import pytest

from copysum.storage.files import JsonLines, atomic, remove, write_jsonl
from copysum.storage.journal import resume_in_chunks
from copysum.text.vocabulary import SPECIALS, Clipped, Vocabulary
from stages.context import resume_folder


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    with pytest.raises(OSError, match=r"out\.txt"), atomic(path) as temporary:
        temporary.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.txt", "old")]


def test_a_folder_takes_the_place_only_of_an_empty_one(tmp_path):
    (folder := tmp_path / "model").mkdir()
    with atomic(folder) as temporary:
        write_jsonl(temporary / "first.jsonl", [])
    with pytest.raises(OSError, match="not empty"), atomic(folder) as temporary:
        write_jsonl(temporary / "second.jsonl", [])
    assert list(tmp_path.rglob("*")) == [folder, folder / "first.jsonl"]


def test_removing_a_link_leaves_what_it_points_to(tmp_path):
    write_jsonl(tmp_path / "mine" / "a.jsonl", [])
    (tmp_path / "link").symlink_to("mine")
    remove(tmp_path / "link")
    assert [path.name for path in tmp_path.rglob("*")] == ["mine", "a.jsonl"]


def test_a_write_removes_what_a_killed_writer_left_but_not_a_living_ones(tmp_path):
    dead, living = (tmp_path / f".a[1].jsonl.{pid}.partial" for pid in (99_999_999, os.getppid()))
    dead.mkdir(), living.touch()
    write_jsonl(tmp_path / "a[1].jsonl", [])
    assert (dead.exists(), living.exists()) == (False, True)


def test_finished_work_is_kept_until_the_next_stage_and_unfinished_work_beyond(tmp_path, monkeypatch):
    monkeypatch.setenv("DVC_ROOT", str(tmp_path))
    with pytest.raises(KeyboardInterrupt), resume_folder("interrupted") as unfinished:
        raise KeyboardInterrupt
    with resume_folder("train") as finished:
        (finished / "checkpoint").touch()
    with resume_folder("train") as again:  # as when dvc was killed before it recorded the outputs
        assert (again / "checkpoint").exists()
    with resume_folder("predict"):
        assert (finished.exists(), unfinished.exists()) == (False, True)


def test_records_are_found_by_index_and_clipped(tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [{"text": "Bären\nsind groß"}, {"text": ""}, {"text": "a b"}])
    texts = Clipped(JsonLines(tmp_path / "a.jsonl"), "text", 2)
    assert [texts[index] for index in range(3)] == list(texts) == [["Bären", "sind"], [], ["a", "b"]]


def test_chunked_work_resumes_and_redoes_a_truncated_chunk(tmp_path):
    asked = []

    def compute(indices):
        asked.append(indices.start)
        if asked == [0, 2, 4]:
            raise KeyboardInterrupt
        return [{"square": index**2} for index in indices]

    with pytest.raises(KeyboardInterrupt):
        resume_in_chunks(tmp_path, 5, 2, compute, "")
    (tmp_path / "2-4.json").write_text("[{")
    assert [record["square"] for record in resume_in_chunks(tmp_path, 5, 2, compute, "")] == [0, 1, 4, 9, 16]
    assert asked == [0, 2, 4, 2, 4]


@pytest.mark.parametrize(("lowercase", "expected"), [(True, ["b", "a"]), (False, ["B", "a"])])
def test_the_vocabulary_ranks_by_count_and_then_by_alphabet(lowercase, expected):
    vocabulary = Vocabulary.count(["c B\nb a", "B <unk> <unk> <unk> <unk>"], 2, lowercase)
    assert vocabulary.words == [*SPECIALS, *expected]
