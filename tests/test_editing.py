"""Editing params.yaml: the short one of `copysum init`, its catalogue, and the comments and layout of any."""

from pathlib import Path

import pytest
import yaml
from ruamel.yaml import YAML

from copysum.project import editing
from copysum.project.catalogue import catalogue_of, short_params
from copysum.project.params import CATALOGUES

SHIPPED = (Path(__file__).parents[1] / "params.yaml").read_text(encoding="utf-8")


@pytest.mark.parametrize("value", ["no", "a: b # c", "/tmp/${x}/été", "two\nlines", "1e3", ["a,b", "no"], {"k": None}])
def test_a_value_reads_back_as_it_was_set_in_yaml_1_1_and_1_2(value):
    text = "a:\n  b: 1      # about b\n  c: {d: 2}\ne: 3\n"
    document = editing.load(text)
    for key in ("a.c.new", "a.b", "a.last"):
        editing.set_value(document, key, value)
    changed = editing.dump(document, text)
    for read in (yaml.safe_load, YAML(typ="safe").load):
        assert read(changed) == {"a": {"b": value, "c": {"d": 2, "new": value}, "last": value}, "e": 3}
    assert "# about b" in changed


@pytest.mark.parametrize("value", [" null", " [1, 2]  # mine", " 'one'", "\n        - 1\n        - 2", " {k: 1}"])
def test_a_new_key_brings_its_comment_and_parts_no_other_from_its_key(value):
    shipped = editing.load("a:\n  x: 1\n  y: 2    # why\nb: 3\nc: 4\n")
    text = f"a:\n    x:{value}\n\n# about c\nc: 5\n"
    own = editing.load(text)
    editing.copy_key(shipped["a"], own["a"], "y")
    editing.copy_key(shipped, own, "b")
    assert editing.dump(own, text) == f"a:\n    x:{value}\n    y: 2  # why\nb: 3\n\n# about c\nc: 5\n"


def test_written_out_entries_share_nothing():
    text = "a: &a\n  x: [1]  # why\n  y: 2    # two\nb: &b {<<: *a, y: 3}\nc: {<<: *b, z: 4}\n"
    document = editing.written_out(editing.load(text))
    del document["b"]
    document["a"]["x"].append(2)
    expected = "a:\n  x: [1, 2] # why\n  y: 2    # two\nc:\n  x: [1]  # why\n  y: 3\n  z: 4\n"
    assert editing.dump(document, text) == expected


def test_each_entry_of_the_catalogue_can_be_copied_alone():
    text, whole = catalogue_of(SHIPPED), yaml.safe_load(SHIPPED)
    assert yaml.safe_load(text) == {section: whole[section] for section in CATALOGUES}
    assert not any(getattr(event, "anchor", None) for event in yaml.parse(text))


def test_short_params_keep_a_recipe_whole_without_its_base_and_ask_for_no_extra_run():
    text = short_params(SHIPPED, {"recipe": "faithful", "recipes.faithful.train.epochs": 1}, {"recipes": ["faithful"]})
    short, expected = yaml.safe_load(text), yaml.safe_load(SHIPPED)["recipes"]["faithful"]
    assert short["recipes"] == {"faithful": expected | {"train": expected["train"] | {"epochs": 1}}}
    assert short["extra"] == {"dataset": [], "system": []}
    assert "a key of `recipes`" in text
