import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tessera.merge import Definition, Region, memory, merge_file, outline, parse_file, parses, structure, syntax

CART = b"class Cart:\n    def total(self):\n        return %d\n%s"
METHOD = b"\n    def %s(self):\n        pass\n"
DISPUTED = (CART % (0, b""), CART % (1, METHOD % b"a"), CART % (2, METHOD % b"b"))
ADDITIONS = (b"a = 1\n", b"a = 1\nb = 2\n", b"a = 1\nc = 3\n")


def test_markers_leave_out_what_merged_and_the_region_names_the_function():
    result = merge_file("cart.py", *DISPUTED, diff3=True)
    assert result.content == (
        b"class Cart:\n    def total(self):\n"
        b"<<<<<<< left\n        return 1\n||||||| base\n        return 0\n=======\n        return 2\n>>>>>>> right\n"
        + METHOD % b"a"
        + METHOD % b"b"
    )
    assert result.conflicts == (Region(3, 3, "Cart.total"),)


def test_regions_count_lines_in_left_not_in_the_result():
    result = merge_file("a.py", b"a = 1\nz = 0\n", b"a = 1\nz = 1\n", b"import os\n\na = 1\nz = 2\n")
    assert [(region.start, region.end) for region in result.conflicts] == [(2, 2)]


def test_favor_keeps_the_other_sides_work_outside_the_conflict():
    result = merge_file("cart.py", *DISPUTED, favor="right")
    assert (result.clean, result.content) == (False, CART % (2, METHOD % b"a" + METHOD % b"b"))


def test_favor_gives_the_whole_side_when_a_mix_would_be_broken():
    base = b"import os\n\nx = 0\n\n\ndef f():\n    pass\n"
    left = b"\nx = 1\n\n\ndef f():\n    pass\n"
    right = b"import os\n\nx = 2\n\n\ndef f():\n    os.sync()\n"
    assert merge_file("a.py", base, left, right, favor="left").content == left


def test_a_fault_marks_the_changes_that_caused_it_and_no_others():
    base = b"import os\n\na = 1\n\nb = 1\n\nc = 1\n"
    result = merge_file("a.py", base, b"\na = 1\n\nb = 2\n\nc = 1\n", base.replace(b"c = 1", b"c = os.sep"))
    assert {region.where for region in result.conflicts} == {"one side removed `os` and the other uses it"}
    assert (len(result.conflicts), result.content.count(b"\nb = 2\n"), result.content.count(b"b = 1")) == (2, 1, 0)


def test_a_fault_that_a_side_already_had_does_not_stop_the_merge():
    base = b"def f(): pass\ndef f(): pass\n"
    assert merge_file("a.py", base, base + b"a = 1\n", base + b"b = 1\n").content == base + b"a = 1\nb = 1\n"


def test_structure_can_be_turned_off():
    assert merge_file("a.py", *ADDITIONS).clean
    assert not merge_file("a.py", *ADDITIONS, structural=False).clean


def test_new_lines_take_the_endings_that_one_side_converted_to():
    result = merge_file("a.py", b"a = 1\n", b"\xef\xbb\xbfa = 1\r\nb = 2\r\n", b"a = 1\nc = 3\n")
    assert result.content == b"\xef\xbb\xbfa = 1\r\nb = 2\r\nc = 3\r\n"


def test_mixed_endings_and_odd_spacing_stay():
    base = b"a  =  1 # x\r\n\n\n\t\nz = 2\n"
    assert merge_file("a.py", base, base + b"b = 1\n", base + b"c = 1\n").content == base + b"b = 1\nc = 1\n"


def test_a_syntax_error_elsewhere_never_loses_a_line():
    base = b"def broken(:\n    pass\n\n\na = 1\n"
    result = merge_file("a.py", base, base + b"b = 2\n", base + b"c = 3\n")
    assert all(line in result.content for line in (base, b"b = 2\n", b"c = 3\n"))


def test_thousands_of_like_siblings():
    rows = [b"<template>\n", *[b"  <hr />\n"] * 3000]
    base, left, right = (b"".join([*rows, new, b"</template>\n"]) for new in (b"", b"  <A />\n", b"  <B />\n"))
    assert merge_file("a.vue", base, left, right).content == left.replace(b"<A />", b"<A />\n  <B />")


@pytest.mark.parametrize(
    ("path", "opening", "closing", "why"),
    [
        ("a.json", b"[" * 2000, b"]" * 2000, "nested more than 100 deep"),
        ("a.md", b">" * 2000, b"", "nested too deeply"),
        ("a.yaml", b"- " * 2000, b"", "nested too deeply"),
    ],
    ids=["json", "markdown", "yaml"],
)
def test_deep_nesting_falls_back_to_lines_and_says_so(path, opening, closing, why):
    result = merge_file(path, *(opening + value + closing + b"\n" for value in (b"0", b"1", b"2")))
    assert (result.clean, result.note) == (False, f"merged by lines: {why}")


@pytest.mark.parametrize(
    ("module", "limit", "why"),
    [
        (syntax, "MAX_BYTES", "larger than"),
        (syntax, "PARSE_SECONDS", "parsing took"),
        (structure, "MERGE_SECONDS", "merging took"),
    ],
)
def test_past_a_limit_lines_are_merged_and_the_note_says_why(monkeypatch, module, limit, why):
    monkeypatch.setattr(module, limit, -1)
    memory.clear_cache()
    result = merge_file("a.py", *(b"# padding\n" * 1000 + text for text in ADDITIONS))
    assert not result.clean
    assert result.note.startswith(f"merged by lines: {why}")


def test_threads_share_grammars_and_trees():
    with ThreadPoolExecutor(8) as pool:
        results = set(pool.map(lambda _: merge_file("cart.py", *DISPUTED), range(100)))
    assert results == {merge_file("cart.py", *DISPUTED)}


def test_importing_loads_no_parser():
    check = "import sys, tessera.merge; assert not {'tree_sitter', 'rapidfuzz'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize(
    ("path", "content", "verdict"),
    [
        ("a.py", b"a = 1\n", True),
        ("a.py", b"def f(a, a): pass\n", False),
        ("a.vue", b"<script>let (</script>", False),
        ("a.json", b"[1,]", False),
        ("a.json", b"[1, // one\n]", True),
        ("a.txt", b"(", None),
    ],
)
def test_parses(path, content, verdict):
    assert parses(path, content) is verdict


def test_outline_qualifies_names():
    assert outline("cart.py", DISPUTED[1]) == [
        Definition("Cart", 1, 6),
        Definition("Cart.total", 2, 3),
        Definition("Cart.a", 5, 6),
    ]
    assert outline("a.go", b"package a\nfunc (c *Cart) Total() {\n}\n") == [Definition("Cart.Total", 2, 3)]
    assert outline("a.rs", b"impl Cart { fn total() {} }\n") == [
        Definition("Cart", 1, 1),
        Definition("Cart.total", 1, 1),
    ]
    assert outline("a.vue", b"<script>\nconst go = () => {\n}\n</script>") == [Definition("go", 2, 3)]


def test_a_components_regions_have_trees_with_the_files_offsets():
    content = b'<script lang="ts">let a: A</script><template /><style lang="scss">a {}</style>'
    regions = parse_file("a.vue", content).regions
    assert [region.language.name for region in regions] == ["vue", "typescript", "scss"]
    assert content[slice(*regions[1].tree.root_node.byte_range)] == b"let a: A"
