"""In a long file the gate looks at an excerpt first. That must save work, and change no verdict."""

import pytest

from benchmarks.support import module
from tessera.merge import excerpts, gate, memory, merge_file, syntax
from tests.merge.test_cases import examples
from tests.merge.test_gate import BASE, FAULTS, LANGUAGES, written


def merged_twice(path, *texts):
    """The first merge with a base is checked whole, and the second by its excerpt."""
    memory.clear_cache()
    result = merge_file(path, *texts)
    assert merge_file(path, *texts) == result
    return result


@pytest.fixture
def parsed(monkeypatch):
    """The sizes of the texts that reach a parser."""
    sizes, tree = [], syntax._tree
    monkeypatch.setattr(syntax, "_tree", lambda language, *rest: sizes.append(len(rest[0])) or tree(language, *rest))
    return sizes


@pytest.mark.parametrize("path", LANGUAGES)
def test_a_further_merge_with_one_base_parses_only_what_is_near_the_changes(path, parsed):
    base = written(path, [(f"f{number}", f"g{number}x") for number in range(300)])
    for round in (10, 20, 30):
        parsed.clear()
        left, right = (base.replace(b"g%dx" % number, b"changed") for number in (round, round + 200))
        assert merge_file(path, base, left, right).content == left.replace(b"g%dx" % (round + 200), b"changed")
    assert 0 < sum(parsed) < len(base) / 5


def test_a_merge_by_structure_is_checked_by_its_excerpt_too(parsed):
    base = module("f", 300).encode()
    left, right, other = (base + b"\n\ndef %s():\n    pass\n" % name for name in (b"left", b"right", b"other"))
    merge_file("a.py", base, left, other)
    merge_file("a.py", base, other, right)
    parsed.clear()
    assert merge_file("a.py", base, left, right).content == left + right.removeprefix(base)
    assert 0 < sum(parsed) < len(base) / 5


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("path", LANGUAGES)
def test_faults_are_found_in_a_long_file(path, fault):
    *sides, reason = FAULTS[fault]
    padding = [(f"f{number}", "other") for number in range(100)]
    versions = BASE, *sides
    texts = [written(path, [new for old in each for new in [*padding * (old[0] == "last"), old]]) for each in versions]
    assert {region.where for region in merged_twice(path, *texts).conflicts} == {reason}


@pytest.mark.parametrize("example", [*examples("merges"), *examples("conflicts")])
def test_every_example_has_one_verdict_with_and_without_an_excerpt(example, monkeypatch):
    memory.clear_cache()
    whole = merge_file(*example[:4])
    monkeypatch.setattr(gate, "is_worth_cutting", lambda base: True)
    monkeypatch.setattr(excerpts, "_WORTH_OPENING", 0)
    monkeypatch.setattr(gate, "_MOST_KEPT", 2)
    assert merge_file(*example[:4]) == whole


def test_a_call_far_from_both_changes_is_still_checked():
    base = "def g(\n    a=1,\n    b=2,\n    c=3,\n):\n    pass\n" + module("f", 100).replace("value + 50", "g(7, 8)")
    left, right = base.replace("    a=1,\n", ""), base.replace("    c=3,\n", "")
    result = merged_twice("a.py", base.encode(), left.encode(), right.encode())
    assert result.conflicts[0].where == "a call of `g` would no longer match its parameters"


def test_a_namesake_far_from_both_changes_is_still_found():
    methods = "".join(f"    def m{number}(self):\n        return {number}\n" for number in range(100))
    base = f"class A:\n{methods}class B:\n    x = 1\n    y = 2\n"
    left, right = base.replace("class B:\n", ""), base + "    def m50(self):\n        pass\n"
    result = merged_twice("a.py", base.encode(), left.encode(), right.encode())
    assert not result.clean


def test_an_import_used_only_far_from_both_changes_is_still_used():
    far = "".join(f"func f{number}() {{\n\tg({number})\n}}\n" for number in range(150))
    base = f'package p\nimport "os"\nfunc a() {{\n\tos.Exit(1)\n}}\n{far}func b() {{\n\tos.Exit(2)\n}}\n'.encode()
    for text, is_used in ((base, False), (base.replace(b"g(75)", b"os.Exit(3)"), True)):
        sides = (text.replace(b"os.Exit(%d)" % number, b"g(0)") for number in (1, 2))
        assert merged_twice("a.go", text, *sides).clean == is_used
