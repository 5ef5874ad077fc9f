"""A text as lines, words and tokens, in forms that a formatter does not change."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache

from tessera.merge.diff import split_lines
from tessera.reconcile.spans.nesting import CLOSERS, OPENERS, continues, indent_of, parents_of

CACHED_BYTES = 256 << 10

_WORD_BYTES = bytes(c for c in range(256) if c >= 0x80 or chr(c).isalnum() or c == ord("_"))
_ONLY_WORDS = bytes(c if c in _WORD_BYTES else ord(" ") for c in range(256))
_ONE_QUOTE = bytes.maketrans(b"'", b'"')
_LAYOUT = b" \t\r\n\f,;"

# Commas and semicolons belong to the gap between two tokens: formatters and neighbours add and remove them.
_TOKEN = re.compile(rb"([\w\x80-\xff]+|[^ \t\r\n\f,;])")
_NUMBER = re.compile(rb"(?<![\w.])(?:\d*\.\d\w*|\d\w*)|#[0-9A-Fa-f]{3,8}\b|DOCTYPE")
_WHOLE_LINE = re.compile(rb"([^ \t\r\n](?:[^\n]*[^ \t\r\n])?)")
_WRAPPED_IMPORT = re.compile(
    rb"\n((?:import|from|use|pub use|export(?: type)?(?= \{)) [^\n({=]*[({][^\n(){}=\"']*\n[^(){}=\"']*[)}][^\n]*\n)"
)

# Words that unrelated lines share, and so say nothing about whose a line is.
COMMON_WORDS = frozenset(
    b"""an and are as async await by case catch class console const def default do else end export false False fn for
    from func function if import in is it let log mut new nil None not null number of on or our print private pub
    public return self static str string the this to true True try type use var void while with your""".split()
)
_CONTROL = frozenset((b"if", b"elif", b"while", b"with", b"for", b"case", b"except"))


def words_of(content: bytes) -> list[bytes]:
    return content.translate(_ONLY_WORDS).split()


def split_tokens(line: bytes) -> list[bytes]:
    """Gaps and tokens in turn, beginning and ending with a gap."""
    return _TOKEN.split(line)


def telling_words(content: bytes) -> set[bytes]:
    return set(words_of(content)) - COMMON_WORDS


def spelling(content: bytes) -> bytes:
    """The words of some text, each followed by a space, and with numbers as a formatter might have written them."""
    words = words_of(_NUMBER.sub(_plain_number, content))
    return b" ".join(words) + b" " if words else b""


def _plain_number(found: re.Match[bytes]) -> bytes:
    whole, point, fraction = found[0].lower().partition(b".")
    digits = fraction.rstrip(b"abcdefghijklmnopqrstuvwxyz")
    fraction = digits.rstrip(b"0") + fraction[len(digits) :]
    return whole.lstrip(b"0") + b"_" + fraction if point and digits.strip(b"0") else whole + fraction


def key_of(content: bytes) -> bytes:
    """What is left of some text without its layout and its choice of quotes."""
    return content.translate(_ONE_QUOTE, _LAYOUT)


def decorates(key: bytes) -> bool:
    """Whether a line with this key belongs to the definition below it."""
    return key.startswith((b"@", b"#[", b"///")) and not key.endswith((b"}", b"{"))


@lru_cache(maxsize=1024)
def block_name(line: bytes) -> bytes:
    """What tells the block that a line opens from its neighbours, and outlasts a new parameter."""
    key = key_of(line)
    words = [] if continues(key) else [word for word in words_of(line) if word not in COMMON_WORDS]
    return b"".join(word + b"/" for word in words[: 3 if key.startswith(b"<") else 1])


class Text:
    """One version of a file. With a grammar, an import wrapped over several lines counts as one line."""

    def __init__(self, content: bytes, grammar: bool) -> None:
        self.content = content
        self.grammar = grammar
        self._part_of: Text | None = None

    @cached_property
    def lines(self) -> list[bytes]:
        if not self.grammar:
            return split_lines(self.content)
        lines: list[bytes] = []
        padded = b"\n" + self.content
        done = 1
        while found := _WRAPPED_IMPORT.search(padded, done - 1):
            lines += split_lines(padded[done : found.start(1)])
            lines.append(found[1])
            done = found.end(1)
        return lines + split_lines(padded[done:])

    @cached_property
    def keys(self) -> list[bytes]:
        keys = self.content.translate(_ONE_QUOTE, _LAYOUT.replace(b"\n", b"")).split(b"\n")
        if len(keys) - self.content.endswith(b"\n") == len(self.lines):
            return keys[: len(self.lines)]
        return [line.translate(_ONE_QUOTE, _LAYOUT) for line in self.lines]

    @cached_property
    def line_set(self) -> frozenset[bytes]:
        return frozenset(self.lines)

    @cached_property
    def key_set(self) -> frozenset[bytes]:
        return frozenset(self.keys)

    @cached_property
    def words(self) -> frozenset[bytes]:
        return frozenset(words_of(self.content))

    @cached_property
    def _key_counts(self) -> Counter[bytes]:
        return Counter(self.keys)

    @cached_property
    def parents(self) -> list[int]:
        """For each line, the line that opens its block, or that it closes; -1 at the top."""
        return parents_of(self.lines, self.keys, self.grammar)

    @cached_property
    def paths(self) -> list[bytes]:
        """For each line, the names of the blocks that it is in."""
        paths = {-1: b""}
        for parent in sorted(set(self.parents) - {-1}):
            paths[parent] = paths[self.parents[parent]] + block_name(self.lines[parent])
        return [paths[parent] for parent in self.parents]

    @cached_property
    def _children(self) -> dict[int, list[range]]:
        found = defaultdict(list)
        ends: dict[int, int] = {}
        for line in reversed(range(len(self.keys))):
            if self.keys[line]:
                node = range(line, ends.get(line, line + 1))
                ends.setdefault(self.parents[line], node.stop)
                found[self.parents[line]].append(node)
        return found

    def children(self, line: int) -> list[range]:
        """The lines directly in the block that this one opens, each with its own block; -1 stands for the file."""
        return self._children[line][::-1]

    def excerpt(self, parts: Sequence[range | bytes]) -> "Text":
        """Runs of its lines, each after a line that stands for those left out. They keep their nesting."""
        lines: list[bytes] = []
        parents: list[int] = []
        renumbered = {-1: -1}
        stand_in = -1
        for part in parts:
            if isinstance(part, bytes):
                stand_in = len(lines)
                lines.append(part)
                parents.append(-1)
                continue
            for n in part:
                renumbered[n] = len(lines)
                lines.append(self.lines[n])
                parents.append(renumbered.get(self.parents[n], stand_in))
        text = Text(b"".join(lines), self.grammar)
        text.lines, text.parents, text._part_of = lines, parents, self
        return text

    def without(self, lines: set[int]) -> bytes:
        return b"".join(line for number, line in enumerate(self.lines) if number not in lines)

    def opens_block(self, line: int) -> bool:
        return line + 1 < len(self.lines) and self.parents[line + 1] == line and bool(self.keys[line + 1])

    def block(self, line: int) -> range:
        """A line, with the block that it opens."""
        end = line + 1
        for n in range(end, len(self.lines)):
            if self.keys[n] and self.parents[n] < line:
                break
            end = n + 1 if self.keys[n] else end
        return range(line, end)

    def body(self, line: int) -> list[bytes]:
        """The lines in the block that this one opens."""
        found = []
        for number in range(line + 1, len(self.lines)):
            if self.keys[number] and self.parents[number] < line:
                break
            if self.keys[number] and not continues(self.keys[number]):
                found.append(self.lines[number])
        return found

    def has_once(self, line: bytes) -> bool:
        return (self._part_of or self)._key_counts[key_of(line)] <= 1

    def is_unique(self, line: int) -> bool:
        """Whether the line has words, and is the only one like it in the whole file."""
        key = self.keys[line]
        return (self._part_of or self)._key_counts[key] <= 1 and bool(telling_words(self.lines[line]))

    def singles_out(self, words: set[bytes]) -> bool:
        """Whether only one line of the whole file has all these words."""
        content = (self._part_of or self).content
        word, lines = max(words, key=len), 0
        at = content.find(word)
        while at >= 0 and lines < 2:
            end = content.find(b"\n", at) % (len(content) + 1)
            lines += words.issubset(words_of(content[content.rfind(b"\n", 0, at) + 1 : end]))
            at = content.find(word, end)
        return lines < 2


_remembered_text = lru_cache(maxsize=192)(Text)


def text_of(content: bytes, grammar: bool) -> Text:
    """Recent texts are shared, so that what was worked out about one is not worked out again."""
    return _remembered_text(content, grammar) if len(content) < CACHED_BYTES else Text(content, grammar)


class Tokens:
    """A text cut into tokens (whole lines, without a grammar), between an empty first and an empty last one.

    `gaps[i]` precedes `texts[i]`. Line `n` of the text holds tokens `starts[n]` up to `starts[n + 1]`.
    """

    def __init__(self, text: Text) -> None:
        self.text = text
        split = split_tokens if text.grammar else _WHOLE_LINE.split
        self.texts = [b""]
        self.gaps = [b"", b""]
        self.line = [-1]
        self.starts = []
        for number, line in enumerate(text.lines):
            self.starts.append(len(self.texts))
            parts = split(line)
            self.gaps[-1] += parts[0]
            self.texts += parts[1::2]
            self.gaps += parts[2::2]
            self.line += [number] * (len(parts) // 2)
        self.starts.append(len(self.texts))
        self.texts.append(b"")
        self.line.append(len(text.lines))
        self.keys = [b'"' if t == b"'" else t for t in self.texts] if text.grammar else list(map(key_of, self.texts))

    def __len__(self) -> int:
        return len(self.texts)

    def of_line(self, number: int) -> range:
        return range(self.starts[number], self.starts[number + 1])

    def begins_line(self, i: int) -> bool:
        return self.line[i] != self.line[i - 1]

    def indent(self, i: int) -> int:
        """The indentation of the line that holds token `i`."""
        return indent_of(self.text.lines[self.line[i]]) if self.texts[i] else 0

    def line_key(self, i: int) -> bytes:
        return self.text.keys[self.line[i]] if self.texts[i] else b""

    def source(self, start: int, end: int) -> bytes:
        return b"".join(self.gaps[i] + self.texts[i] for i in range(start, end)).strip(_LAYOUT)

    def words(self, start: int, end: int) -> list[bytes]:
        return words_of(b" ".join(self.texts[start:end]))

    def separation(self, i: int) -> int:
        """How firmly token `i` is set off from the one before: not at all, by a space, a comma, or a line's end."""
        gap = self.gaps[i]
        if b"," in gap:
            return 2
        if self.begins_line(i) or b";" in gap:
            return 3
        return 1 if gap else 0

    def depth(self, start: int, end: int) -> int:
        """How many more brackets the tokens open than close."""
        keys = self.keys[start:end]
        return sum(map(keys.count, OPENERS)) - sum(map(keys.count, CLOSERS))


def opening_of(tokens: Tokens, span: range) -> range:
    """The first line of a span that is not a decorator."""
    line, last = tokens.line[span.start], tokens.line[span.stop - 1]
    while line < last and (decorates(tokens.text.keys[line]) or not tokens.of_line(line)):
        line += 1
    return range(max(span.start, tokens.starts[line]), min(span.stop, tokens.starts[line + 1]))


def defined_name(tokens: Tokens, span: range) -> bytes | None:
    """The name that a span gives a value or a body: `limit` in `const limit = 1`, `limit: 1` or `def limit(`."""
    start = opening_of(tokens, span).start if span else span.start
    opening = b" ".join(tokens.texts[start : min(span.stop, start + 12)])
    for mark in (b"=", b":", b"(", b"{"):
        opening, found, _ = opening.partition(mark)
        if found:
            opening += b"\0" + mark
    head, found, mark = opening.partition(b"\0")
    words = words_of(head)
    names = [word for word in words if word not in COMMON_WORDS]
    if not _CONTROL.isdisjoint(words):
        return None
    declared = mark.startswith((b"=", b":")) or not {b"def", b"function", b"fn", b"func", b"class"}.isdisjoint(words)
    return names[0] if found and declared and len(names) == 1 else None
