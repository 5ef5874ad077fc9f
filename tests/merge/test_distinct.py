"""Two additions far apart, which git joins, and which cannot both stand because of one word that they share."""

import pytest

from tessera.merge import merge_file, parses

# Around the list; an entry as left writes it; and as right does, if that differs. `K` is the word.
LISTS = [
    ("a.kt", "val m = mapOf(\n…)", '"K" to 1,', '"K" to 2,'),
    ("a.rb", "H = {\n…}", "K: 1,", ":K => 2,"),
    ("a.rb", "H = {\n…}.freeze", "K: 1,", "K: 2,"),
    ("a.rb", "f(\n…)", ":K => 1,", "K: 2,"),
    ("A.java", 'class A { Object m = Map.of(\n…"z", 0); }', '"K", 1,', '"K", 2,'),
    ("A.java", 'class A { Object m = Map.ofEntries(\n…entry("z", 0)); }', 'entry("K", 1),', 'Map.entry("K", 2),'),
    ("a.cs", "class A { object m = new Dictionary<string, int> {\n…}; }", '{ "K", 1 },', '{ "K", 2 },'),
    ("a.cs", "class A { Dictionary<string, int> m = new() {\n…}; }", '{ "K", 1 },', '{ "K", 2 },'),
    ("a.cpp", "const std::map<std::string, int> m = {\n…};", '{"K", 1},', '{"K", 2},'),
    ("a.rs", "fn f() { let m = HashMap::from([\n…]); }", '("K", 1),', '("K", 2),'),
    ("a.js", "const m = new Map([\n…]);", '["K", 1],', "['K', 2],"),
    ("a.sh", "declare -A m=(\n…)", "[K]=1", "[K]=2"),
    ("a.py", "try:\n    g()\n…", "except K:\n    a(K)", "except (J, K) as e:\n    b()"),
    ("a.rb", "def f\n  g\n…end", "rescue K\n  a(K)", "rescue J, K => e\n  b"),
    ("a.rb", "begin\n  g\n…end", "rescue K\n  a(K)", "rescue K\n  b"),
    ("A.java", "class A { void f() { try { g(); }\n…} }", "catch (K e) { a(); }", "catch (J | K x) { b(); }"),
    ("a.cs", "class A { void f() { try { g(); }\n…} }", "catch (K e) { a(); }", "catch (K) { b(); }"),
    ("a.kt", "fun f() {\n  try { g()\n…  }\n}", "} catch (e: K) { a()", "} catch (x: K) { b()"),
    ("a.php", "<?php try { g(); }\n…", "catch (K $e) { a(); }", "catch (J | K $x) { b(); }"),
    ("a.cpp", "void f() { try { g(); }\n…}", "catch (const K& e) { a(); }", "catch (K& x) { b(); }"),
    ("a.swift", "func f() { do { try g()\n…} }", "} catch E.K { a()", "} catch E.K { b()"),
    ("a.ex", "case x do\n…end", ":K -> 1", ":K -> 2"),
    ("a.ex", "try do\n  g()\nrescue\n…end", "K -> 1", "K -> 2"),
    ("a.py", "if x:\n    g()\n…", "elif K:\n    a(K)", "elif K:\n    b()"),
    ("a.rb", "if x\n  g\n…end", "elsif K\n  a(K)", "elsif K\n  b"),
    ("a.php", "<?php if ($x) { g(); }\n…", "elseif (K) { a(); }", "elseif (K) { b(); }"),
    ("a.js", "if (x) { g(); }\n…", "else if (K) { a(); }", "else if (K) { b(); }"),
    ("a.c", "void f(void) { if (x) { g(); }\n…}", "else if (K) { a(); }", "else if (K) { b(); }"),
    ("A.java", "class A { void f() { if (x) { g(); }\n…} }", "else if (K) { a(); }", "else if (K) { b(); }"),
    ("a.cs", "class A { void f() { if (x) { g(); }\n…} }", "else if (K) { a(); }", "else if (K) { b(); }"),
    ("a.rs", "fn f() { if x { g(); }\n…}", "else if K { a(); }", "else if K { b(); }"),
    ("a.go", "package a\nfunc f() { if x { g()\n…} }", "} else if K { a()", "} else if K { b()"),
    ("a.py", "…def f(): ...", "@K", "@K"),
    ("A.java", "class A {\n…void f() {} }", "@K", "@K"),
]
CONSTANTS = [
    ("a.c", "…", "#define ERR_K N /* why */"),
    ("a.h", "#ifndef A_H\n#define A_H\n…#endif", "#define FLAG_K (1u << N)"),
    ("a.cpp", "…", "constexpr int kErrK = 0xN;"),
    ("a.py", "…", "K_ERROR = -N"),
    ("a.go", "package a\nconst (\n…)", "opK = N"),
    ("a.rs", "…", "pub const ERR_K: u8 = N;"),
    ("A.java", "class A {\n…}", "static final long ERR_K = NL;"),
    ("a.cs", "class A {\n…}", "const int ErrK = N;"),
    ("a.ts", "export const codes = {\n…};", "ERR_K: N,"),
    ("a.kt", "…", "const val ERR_K = N"),
    ("a.php", "<?php class A {\n…}", "const ERR_K = N;"),
    ("a.rb", "module A\n…end", "ERR_K = N"),
]


def merged(path, around, entries, first, last):
    """Left adds `first` above the entries, and right adds `last` below them."""
    lists = entries, [first, *entries], [*entries, last]
    texts = [(around.replace("…", "\n".join(each) + "\n") + "\n").encode() for each in lists]
    assert all(parses(path, text) for text in texts)
    assert merge_file(path, *texts, structural=False).clean
    return merge_file(path, *texts)


@pytest.mark.parametrize(("path", "around", "left", "right"), LISTS)
def test_one_key_clause_or_condition_from_both_sides(path, around, left, right):
    entries = [left.replace("K", word) for word in ("One", "Two")]
    result = merged(path, around, entries, left, right)
    if left == right and result.clean:
        assert result.content.count(b"K") == 1
    else:
        assert "would be there twice" in result.conflicts[0].where
    assert merged(path, around, entries, left, right.replace("K", "Six")).clean


@pytest.mark.parametrize(("path", "around", "constant"), CONSTANTS)
def test_one_number_from_both_sides(path, around, constant):
    def numbered(*numbers):
        names = ("One", "Two", "Left", "Right")
        *old, left, right = (
            constant.replace("N", n).replace("K", name) for name, n in zip(names, numbers, strict=True)
        )
        return merged(path, around, old, left, right)

    assert "would have the same number" in numbered(*"1355").conflicts[0].where
    assert numbered(*"1356").clean
    assert numbered(*"1111").clean  # switches, such as HAVE_X


def test_unrelated_constants_may_share_a_number():
    assert merged("a.c", "…", ["#define ERR_A 1", "#define ERR_B 2"], "#define ERR_C 3", "#define RETRIES 3").clean
    assert merged("a.c", "…", ["#define ERR_A 1", "#define ERR_B 2"], "#define MAX_X 3", "#define MAX_Y 3").clean


@pytest.mark.parametrize(
    ("path", "declaration", "left", "right"),
    [
        ("A.java", "class A {{ {}static {}void f() {{}} }}", "public ", "private "),
        ("A.java", "{}public {}class A {{}}", "final ", "abstract "),
        ("a.cs", "class A {{ {}static {}void f() {{}} }}", "public ", "private "),
        ("a.kt", "{}suspend {}fun f() {{}}", "internal ", "private "),
        ("a.swift", "class A {{ {}static {}func f() {{}} }}", "public ", "private "),
        ("a.php", "<?php class A {{ {}static {}function f() {{}} }}", "public ", "private "),
        ("a.c", "{}const {}int x;", "static ", "extern "),
    ],
)
@pytest.mark.parametrize("gap", [" ", "\n"], ids=["one line", "own lines"])
def test_modifiers_that_exclude_each_other(path, declaration, left, right, gap):
    texts = [declaration.format(*pair).replace(" ", gap) + "\n" for pair in (("", ""), (left, ""), ("", right))]
    assert not merge_file(path, *(text.encode() for text in texts)).clean


def test_modifiers_that_go_together():
    texts = (
        b"class A { %sstatic %svoid f() {} }\n" % pair for pair in ((b"", b""), (b"public ", b""), (b"", b"final "))
    )
    assert merge_file("A.java", *texts).content == b"class A { public static final void f() {} }\n"
