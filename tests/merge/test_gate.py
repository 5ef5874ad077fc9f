"""Merges that git calls clean and that are not, in every language that has functions."""

import pytest

from tessera.merge import merge_file
from tessera.merge.gate import Inputs, find_fault
from tessera.merge.languages import language_for

# The start of a file, a function with a name and a body, a call as a statement, and the end.
LANGUAGES = {
    "a.py": ("", "def {}():\n    {}\n", "{}()", ""),
    "a.js": ("", "function {}() {{\n  {}\n}}\n", "{}();", ""),
    "a.ts": ("class A {\n", "  {}() {{\n    {}\n  }}\n", "this.{}();", "}\n"),
    "a.tsx": ("", "const {} = () => {{\n  {}\n}};\n", "{}();", ""),
    "a.vue": ("<script setup>\n", "function {}() {{\n  {}\n}}\n", "{}()", "</script>\n"),
    "a.svelte": ("<script>\n", "function {}() {{\n  {}\n}}\n", "{}()", "</script>\n"),
    "a.rs": ("impl A {\n", "    fn {}(&self) {{\n        {}\n    }}\n", "self.{}();", "}\n"),
    "a.go": ("package a\n", "func {}() {{\n\t{}\n}}\n", "{}()", ""),
    "A.java": ("class A {\n", "    void {}() {{\n        {}\n    }}\n", "{}();", "}\n"),
    "a.c": ("", "static void {}(void) {{\n    {}\n}}\n", "{}();", ""),
    "a.cpp": ("struct A {\n", "    void {}() {{\n        {}\n    }}\n", "{}();", "};\n"),
    "a.cs": ("class A {\n", "    void {}() {{\n        {}\n    }}\n", "{}();", "}\n"),
    "a.rb": ("class A\n", "  def {}\n    {}\n  end\n", "{}", "end\n"),
    "a.php": ("<?php\nclass A {\n", "    function {}() {{\n        {}\n    }}\n", "$this->{}();", "}\n"),
    "a.kt": ("class A {\n", "    fun {}() {{\n        {}\n    }}\n", "{}()", "}\n"),
    "a.swift": ("class A {\n", "    func {}() {{\n        {}\n    }}\n", "{}()", "}\n"),
    "a.ex": ("defmodule A do\n", "  def {}() do\n    {}\n  end\n", "{}()", "end\n"),
    "a.sh": ("", "{}() {{\n  {}\n}}\n", "{}", ""),
}
BASE = [("first", "one"), ("middle", "two"), ("last", "three")]
FAULTS = {
    "removed and called": (BASE[1:], [*BASE, ("extra", "first")], "one side removed `first` and the other uses it"),
    "renamed and called": (
        [("renamed", "one"), *BASE[1:]],
        [*BASE, ("extra", "first")],
        "one side removed `first` and the other uses it",
    ),
    "defined twice": ([("extra", "four"), *BASE], [*BASE, ("extra", "five")], "`extra` would be there twice"),
}


def written(path, functions):
    opening, function, call, closing = LANGUAGES[path]
    return (
        opening + "\n".join(function.format(name, call.format(body)) for name, body in functions) + closing
    ).encode()


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("path", LANGUAGES)
def test_a_clean_line_merge_with_a_fault_is_a_conflict(path, fault):
    *sides, reason = FAULTS[fault]
    for left, right in (sides, sides[::-1]):
        texts = [written(path, functions) for functions in (BASE, left, right)]
        assert merge_file(path, *texts, structural=False).clean
        assert {region.where for region in merge_file(path, *texts).conflicts} == {reason}


@pytest.mark.parametrize("path", LANGUAGES)
def test_one_function_added_in_two_places_is_kept_once(path):
    left, right = [("extra", "four"), *BASE], [*BASE, ("extra", "four")]
    result = merge_file(path, *(written(path, functions) for functions in (BASE, left, right)))
    assert (result.clean, result.content) == (True, written(path, left))


@pytest.mark.parametrize("path", LANGUAGES)
def test_statements_added_at_one_place_conflict(path):
    base = written(path, BASE)
    line = next(line for line in base.splitlines(keepends=True) if b"two" in line)
    left, right = (base.replace(line, line + line.replace(b"two", name)) for name in (b"four", b"five"))
    assert not merge_file(path, base, left, right).clean


@pytest.mark.parametrize("path", LANGUAGES)
def test_an_edit_follows_a_function_that_the_other_side_moved(path):
    moved, edited = [*BASE[1:], BASE[0]], [("first", "four"), *BASE[1:]]
    result = merge_file(path, *(written(path, functions) for functions in (BASE, moved, edited)))
    assert (result.clean, result.content) == (True, written(path, [*BASE[1:], edited[0]]))


def test_new_text_in_the_encoding_that_the_other_side_left_conflicts():
    base = "// café\nlet a;\nlet b;\n"
    recoded, extended = base.encode(), (base + "// thé\n").encode("latin-1")
    result = merge_file("a.js", base.encode("latin-1"), recoded, extended)
    assert result.conflicts[0].where == "the merged file would be partly in UTF-8 and partly not"
    plain = (base + "// tea\n").encode("latin-1")
    assert merge_file("a.js", base.encode("latin-1"), recoded, plain).content == (base + "// tea\n").encode()


def test_a_line_removed_beside_a_deleted_function_that_ends_alike_is_where_it_was_meant():
    tail = b"    check()\n    return done\n"
    kept, deleted = b"def a():\n    start()\n" + tail, b"def b():\n    begin()\n" + tail
    longer = kept.replace(b"    return", b"    log()\n    return")
    left, right = b"x = 1\n" + kept + deleted, b"x = 2\n" + longer
    for sides in ((left, right), (right, left)):
        inputs = Inputs(language_for("a.py"), [b"x = 1\n" + longer + deleted, *sides])
        assert find_fault(inputs, b"x = 2\n" + kept) is None
