"""Changes to neighbouring lines and look-alike blocks keep their bytes, and stay in their own block."""

import pytest

from tessera.reconcile.spans import carry
from tessera.reconcile.spans.text import text_of
from tests.reconcile.checkout import Checkout, kinds
from tests.reconcile.real_files import RIGHT, Play

CHECKS = "def first():\n    if ready:\n        run('one')\n        check()\n    return done\n"
BLOCK = "  if (ready) {\n    run('%s')\n  }\n"
SECTION = '    <section id="%s">\n      <ul>\n        <li>%s text</li>\n      </ul>\n    </section>\n'
ONE, TWO = SECTION % ("one", "first"), SECTION % ("two", "second")

# The start, then what each of two branches replaces in it.
CASES = {
    "a comment keeps its comma": (
        "A.java",
        "/*\n * Reads the first part,\n * then the second.\n * Skips the third.\n */\nclass A {}\n",
        ("the third", "the last"),
        (" * then the second.\n", ""),
    ),
    "items stay on their own lines": (
        "a.js",
        "const limits = {\n  // in seconds\n  idle: 1,\n  connection: 0,\n  response: 0,\n  transfer: 0,\n}\n",
        ("  response: 0,\n", ""),
        ("  idle: 1,\n", ""),
    ),
    "prose stays in its paragraph": (
        "a.md",
        "# Title\n\nFirst paragraph.\n\n## Install\n\nRun it.\n",
        ("## Install\n", ""),
        ("First paragraph.\n", "First paragraph.\nIt goes on.\n"),
    ),
    "a new condition keeps the body that another branch removed": (
        "a.go",
        'package a\n\nfunc f() {\n\tif expected != name {\n\t\treport("differs")\n\t}\n}\n',
        ('\t\treport("differs")\n', ""),
        ("!= name", "!= alias"),
    ),
    "a new name keeps the line that another branch removed": (
        "a.py",
        "def encode(text):\n    quoted = quote(text)\n    # Spaces too\n    return quoted.replace(' ', '=20')\n",
        ("    # Spaces too\n", ""),
        ("def encode", "def escape"),
    ),
    "a hidden line stays out of a new block": (
        "a.py",
        "def f():\n    if early:\n        start()\n    note(ready)\n    first()\n    end()\n",
        ("    note(ready)\n", ""),
        ("    first()\n", "    if ready:\n        first()\n"),
    ),
    "a block goes beside its look-alike": (
        "a.ts",
        f"function f() {{\n{BLOCK % 'old'}}}\n",
        ("  if (ready) {\n", f"{BLOCK % 'theirs'}  if (ready) {{\n    run('more')\n"),
        ("    run('old')\n  }\n", f"    run('old')\n    run('last')\n  }}\n{BLOCK % 'ours'}"),
    ),
    "an item follows its section when another branch moves that": (
        "A.vue",
        f"<template>\n  <main>\n{ONE}{TWO}  </main>\n</template>\n",
        (ONE + TWO, TWO + ONE),
        ("        <li>first", "        <li>new</li>\n        <li>first"),
    ),
}


@pytest.mark.parametrize("is_stale", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_each_branch_gets_exactly_its_own_change(case, is_stale):
    path, start, theirs, ours = CASES[case]
    c = Checkout(path, start, ann="a", bob="b")
    c.claim("ann", "bob")
    c.edit("ann", start.replace(*theirs))
    outcome = c.edit("bob", (start if is_stale else c.disk).replace(*ours))
    assert (c.view("a"), c.view("b")) == (start.replace(*theirs), start.replace(*ours))
    assert c.disk == start.replace(*theirs).replace(*ours)
    assert "unrecorded" not in kinds(outcome)


def test_a_line_for_a_removed_function_does_not_land_in_its_neighbour():
    second = CHECKS.replace("first", "second").replace("one", "two")
    c = Checkout("a.py", f"{CHECKS}\n\n{second}", ann="main", bob="main")
    c.claim("ann", "bob")
    c.edit("ann", CHECKS)
    grown = second.replace("    return", "    if ready:\n        run('new')\n        check()\n    return")
    assert c.edit("bob", f"{CHECKS}\n\n{grown}").clash
    assert c.view("main") == CHECKS


def test_a_name_joins_a_list_that_another_branch_wrapped():
    wrapped = "import {\n  a,\n  b,\n  theirs,\n} from 'm'\n"
    c = Checkout("a.ts", "import { a, b } from 'm'\n", ann="a", bob="b")
    c.claim("ann", "bob")
    c.edit("ann", wrapped)
    c.edit("bob", "import { a, b, ours } from 'm'\n")
    assert sorted(c.disk.splitlines()) == sorted([*wrapped.splitlines(), "  ours,"])
    c.replace("bob", "} from", "  more,\n} from")
    assert c.view("b") == "import { a, b, ours, more } from 'm'\n"


@pytest.mark.parametrize("start", ["import { h } from 'vue'\n\nh()\n", "h()\n"])
def test_one_of_another_branchs_imported_names_is_the_writers_only_if_it_uses_it(start):
    def importing(*names):
        return f"import {{ {', '.join(['h'] * ('vue' in start) + list(names))} }} from 'vue'\n\nh()\n"

    for written, is_own in ((importing("ref") + "const count = ref(0)\n", True), (importing("ref"), False)):
        c = Checkout("a.ts", start, ann="a", bob="b")
        c.claim("ann", "bob")
        c.edit("ann", importing("ref", "computed"))
        c.edit("bob", written)
        assert c.view("b") == (written if is_own else start)


@pytest.mark.parametrize("formats_first", [False, True])
def test_one_branch_wraps_a_line_and_the_other_widens_the_indentation(formats_first):
    def wide(text):
        return text.replace("  ", "    ")

    start = "class Store:\n  def dump(self):\n    rows = self.all()\n    save(rows)\n"
    wrapped = start.replace("    save", "    if rows:\n      save")
    first, second = (wide(start), wrapped) if formats_first else (wrapped, wide(start))
    c = Checkout("a.py", start, ann="a", bob="b")
    c.claim("ann", "bob")
    c.edit("ann", first)
    c.edit("bob", wide(wrapped))
    assert (c.view("a"), c.view("b")) == (first, second)


@pytest.mark.parametrize(
    ("line", "foreign", "own"),
    [
        ("let total = 1", ("let", "const"), ("total", "sum")),
        ("x = load(true)", ("true", "false"), ("x", "y")),
        ("x = load(first)", ("first", "last"), ("x", "y")),
    ],
)
def test_a_foreign_word_stays_out_of_a_line_that_gets_a_new_name(line, foreign, own):
    c = Checkout("a.js", f"begin()\n{line}\nend(last)\n", ann="a", bob="b")
    c.claim("ann", "bob")
    c.replace("ann", *foreign)
    c.replace("bob", *own)
    assert c.view("b") == f"begin()\n{line.replace(*own)}\nend(last)\n"


@pytest.mark.parametrize(
    ("path", "line", "foreign", "own"),
    [
        ("a.js", "let total = 1", "const total = 2", ("total", "sum")),
        ("a.js", "x = load(true)", "x = load(true, null)", ("x", "y")),
        ("a.txt", "the cat is here", "the cat is not here", ("cat", "dog")),
    ],
)
def test_a_line_that_keeps_only_common_foreign_words_is_refused(path, line, foreign, own):
    start = f"begin()\n{line}\nend()\n"
    c = Checkout(path, start, ann="a", bob="b")
    c.claim("ann", "bob")
    c.replace("ann", line, foreign)
    assert "unrecorded" in kinds(c.replace("bob", *own))
    assert c.view("b") == start


def test_replacing_a_name_that_another_branch_removed_keeps_it_and_says_so():
    c = Checkout("a.py", "from os import first, second\n", ann="a", bob="b")
    c.claim("ann", "bob")
    c.replace("ann", ", second", "")
    outcome = c.edit("bob", "from os import first, own\n")
    assert ("second" in c.view("b"), "own" in c.view("b"), kinds(outcome)) == (True, True, ["restored"])


def test_a_formatter_reaches_the_line_after_a_foreign_first_line():
    c = Checkout("a.js", "if (ready) {\n  own()\n}\n", ann="a", bob="b")
    c.claim("ann", "bob")
    c.replace("ann", "  own", "  foreign()\n  own")
    c.edit("bob", c.disk.replace("  ", "    "))
    assert c.view("b") == "if (ready) {\n    own()\n}\n"


def test_replacing_a_block_does_not_drop_a_line_that_the_writer_was_not_shown():
    c = Checkout("a.js", "function find(name) {\n  return look(name)\n}\n", ann="a", bob="b")
    c.claim("ann", "bob")
    c.replace("ann", "  return look(name)\n", "")
    outcome = c.edit("bob", "function search(name) {}\n")
    assert "return look(name)" in c.view("b")
    assert "search" in c.view("b") or "unrecorded" in kinds(outcome)


def test_a_commit_of_one_name_in_an_import_leaves_the_other_its_authors():
    c = Checkout("a.py", "a = 1\n", ann="main", bob="main", cy="main")
    c.claim("ann", "bob", "cy")
    c.replace("cy", "a = 1", "a = 2")
    c.replace("ann", "a = 2", "from lib import first\n\na = 2")
    c.replace("bob", "import first", "import second, first")
    c.commit("bob")
    assert ("first" in c.own("cy"), "first" in c.own("ann")) == (False, True)


SOURCE = '''"""Reads settings, and checks them."""

import json
import os

NAMES = [
    "colour",
    "width",
    "height",
]


def load(path, default=None):
    # A missing file is no error,
    # since most projects have none.
    if not os.path.exists(path):
        return default
    with open(path) as stream:
        return json.load(stream)


def save(path, values):
    # Unknown names are refused,
    # so that a typing error shows.
    for name in values:
        if name not in NAMES:
            raise ValueError(name)
    with open(path, "w") as output:
        json.dump(values, output)
'''


def test_random_small_edits_close_together_come_out_right():
    ends = [Play("settings.py", SOURCE, seed).run() for seed in range(60)]
    assert {seed: end for seed, end in enumerate(ends) if end not in RIGHT} == {}
    assert ends.count("right") > 45


def test_the_last_resort_names_every_change_that_it_leaves_out():
    lines = [f"line {number}\n" for number in range(9)]
    base, new, onto = (
        text_of("".join(each).encode(), False)
        for each in (lines, ["shared word\n", *lines[1:]], [*lines, "another shared\n"])
    )
    carried = carry.apart(base, new, onto)
    assert (carried.content, carried.refused) == (onto.content, [b"shared word\n"])
