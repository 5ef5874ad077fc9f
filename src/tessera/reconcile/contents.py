"""Projecting and combining whole versions of a path: text, and everything that is not text."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from tessera.content import EXECUTABLE, FILE, Entry
from tessera.merge import is_binary
from tessera.merge.languages import language_for
from tessera.merge.text import BOM
from tessera.reconcile import checks
from tessera.reconcile.model import World
from tessera.reconcile.spans import carry
from tessera.reconcile.spans.graft import shared
from tessera.reconcile.spans.imports import is_import
from tessera.reconcile.spans.meeting import line_changes
from tessera.reconcile.spans.text import CACHED_BYTES, COMMON_WORDS, Text, telling_words, text_of, words_of

MAX_BYTES = 8 << 20


@dataclass
class Result:
    entry: Entry | None
    refused: list[bytes] = field(default_factory=list)  # parts of the change that were not made
    dropped: list[bytes] = field(default_factory=list)  # foreign text that the change removes or replaces
    overrode: bool = False


class Encoding(NamedTuple):
    """What is taken off a text before it is compared, and put on the result again."""

    bom: bool = False
    crlf: bool = False


class Contents:
    def __init__(self, path: str, world: World) -> None:
        self._path, self._world = path, world
        self._grammar = language_for(path) is not None
        self._texts: dict[Entry, Text | None] = {}
        self._encodings: dict[Entry | None, Encoding] = {}

    def text(self, entry: Entry | None) -> Text | None:
        """None for what is absent, binary, too large, a link or a submodule."""
        if entry is None or entry.mode not in (FILE, EXECUTABLE):
            return None
        if entry not in self._texts:
            self._texts[entry] = self._read(entry)
        return self._texts[entry]

    def _read(self, entry: Entry) -> Text | None:
        blobs = self._world.blobs
        if blobs.size(entry.oid) > MAX_BYTES or is_binary(content := blobs.get(entry.oid)):
            return None
        crlf = b"\r" in content and 0 < content.count(b"\r\n") == content.count(b"\n") and b"\r\r\n" not in content
        if crlf or content.startswith(BOM):
            self._encodings[entry] = Encoding(content.startswith(BOM), crlf)
            content = (content.replace(b"\r\n", b"\n") if crlf else content).removeprefix(BOM)
        return text_of(content, self._grammar)

    def texts(self, entries: Iterable[Entry | None]) -> list[Text]:
        """Each distinct text among them."""
        return list(dict.fromkeys(filter(None, map(self.text, entries))))

    def text_or_empty(self, entry: Entry | None) -> Text | None:
        return self.text(entry) if entry else text_of(b"", self._grammar)

    def with_content(self, like: Entry | None, content: bytes) -> Entry:
        return self._stored(content, like.mode if like else FILE, like, like, like)

    def _stored(self, content: bytes, mode: int, base: Entry | None, ours: Entry | None, theirs: Entry | None) -> Entry:
        """Save a text in their encoding, or ours if we changed it."""
        old, mine, other = (self._encodings.get(entry, Encoding()) for entry in (base, ours, theirs))
        encoding = mine if mine != old or theirs is None else other
        if theirs and encoding == other and (text := self.text(theirs)) and text.content == content:
            return Entry(mode, theirs.oid)
        if encoding.crlf:
            content = content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        return Entry(mode, self._world.blobs.put(BOM * encoding.bom + content))

    @staticmethod
    def difference(old: Text, new: Text) -> tuple[frozenset[bytes], frozenset[bytes]]:
        """The lines that a change removes, and those that it adds."""
        return (_remembered_difference if len(old.content) < CACHED_BYTES else _difference)(old, new)

    def project(self, base: Entry | None, new: Entry | None, onto: Entry | None, seen: bool = True) -> Result:
        """The change from `base` to `new`, made in `onto`, without whatever else `base` has."""
        if base in (onto, new):
            return Result(new if base == onto else onto)
        if new is None or base is None:
            return Result(new, overrode=True)
        mode = new.mode if new.mode != base.mode or onto is None else onto.mode
        if new.oid == base.oid and {new.mode, base.mode, mode} <= {FILE, EXECUTABLE}:
            if onto is None or onto.mode not in (FILE, EXECUTABLE):
                return Result(onto, refused=[b""])
            return Result(Entry(mode, onto.oid))
        a, b, c = self.text(base), self.text(new), self.text_or_empty(onto)
        if not (a and b and c):
            plain = onto is not None and {new.mode, onto.mode} <= {FILE, EXECUTABLE}
            return Result(Entry(mode, new.oid) if plain else new, overrode=onto is None or onto.oid != base.oid)
        if onto is None and is_rewrite(a, b):
            return Result(new, overrode=True)
        carried = (_remembered if len(a.content) < CACHED_BYTES else _project)(self._path, a, b, c, seen)
        if onto is None and carried.overrode and not seen:
            # It may be another file of the same name, which shares its first lines by chance.
            return Result(None, refused=carried.dropped)
        if onto is None and not carried.content.strip():
            return Result(None, carried.refused, carried.dropped)
        entry = self._stored(carried.content, mode, base, new, onto)
        return Result(entry, carried.refused, carried.dropped, carried.overrode)

    def combine(self, base: Entry | None, ours: Entry | None, theirs: Entry | None) -> Result:
        """Both changes to `base`. Where they collide `theirs` stays, and `refused` says so."""
        if ours in (base, theirs) or base == theirs:
            return Result(ours if base == theirs else theirs)
        if ours is None or theirs is None:
            return Result(theirs, refused=[b""])
        plain = {ours.mode, theirs.mode, base.mode if base else FILE} <= {FILE, EXECUTABLE}
        mode = ours.mode if base and theirs.mode == base.mode else theirs.mode
        if plain and ours.oid == theirs.oid:
            return Result(Entry(mode, ours.oid))
        if plain and base and base.oid in (ours.oid, theirs.oid):
            return Result(Entry(mode, ours.oid if base.oid == theirs.oid else theirs.oid))
        a, b, c = self.text_or_empty(base), self.text(ours), self.text(theirs)
        if not (a and b and c):
            return Result(theirs, refused=[b""])
        if base is None and not (b.key_set <= c.key_set or c.key_set <= b.key_set):
            merged = self._world.merge(b"", c.content, b.content)
            return Result(self.with_content(theirs, merged.content)) if merged.clean else Result(theirs, refused=[b""])
        carried = self._combine(a, b, c)
        return Result(self._stored(carried.content, mode, base, ours, theirs), carried.refused)

    def caught_up(self, behind: Entry | None, view: Entry | None, shown: Entry | None) -> Entry | None:
        """`behind` with what `shown` has of the later `view`: text shown before it was recorded is not foreign."""
        if behind == view or (behind is None and view == shown):
            return view
        old, now, text = self.text_or_empty(behind), self.text(view), self.text(shown)
        if not (old and now and text) or (content := shared(old, now, text)) == old.content:
            return behind
        # Part of a change may not parse, such as a block without its last bracket.
        return self.with_content(behind or view, content) if self.is_sound(content, old, now) else view

    def is_sound(self, content: bytes, *inputs: Text) -> bool:
        """Whether it parses, if the texts that it was made of do."""
        return checks.is_sound(self._path, content, *inputs)

    def repeated(self, base: Entry | None, ours: Entry | None, theirs: Entry | None, both: Entry | None) -> set[bytes]:
        """The words of additions that two sides made at different places, so that `both` has them twice."""
        old, a, b, c = map(self.text, (base, ours, theirs, both))
        if not (old and a and b and c):
            return set()
        words = (a.words - old.words) & b.words
        return {word for word in words if c.content.count(word) > max(a.content.count(word), b.content.count(word))}

    def combine_once(self, base: Entry | None, ours: Entry | None, theirs: Entry | None) -> Entry | None:
        """Both changes, where ours may have some of theirs already, if on the other side of a neighbour."""
        both = self.combine(base, ours, theirs).entry
        old, mine, new = map(self.text, (base, ours, theirs))
        if not (old and mine and new and (twice := self.repeated(base, ours, theirs, both))):
            return both
        runs = (range(hunk.b_start, hunk.b_end) for hunk in line_changes(old, new))
        had = (run for run in runs if all(new.keys[n] in mine.key_set for n in run))
        lines = {n for run in had if any(twice.intersection(words_of(new.lines[n])) for n in run) for n in run}
        return self.combine(base, ours, self.with_content(theirs, new.without(lines))).entry

    def _combine(self, base: Text, ours: Text, theirs: Text) -> carry.Carried:
        carried = (_remembered_pair if len(base.content) < CACHED_BYTES else carry.combine)(base, ours, theirs)
        if not self._grammar:
            return carried
        if carried.by_lines and not checks.is_sound(self._path, carried.content, ours, theirs):
            carried = carry.combine(base, ours, theirs, by_lines=False)
        texts = [base.content, theirs.content, ours.content]
        sound = not (carried.delicate or carried.refused) or checks.is_sound(self._path, carried.content, ours, theirs)
        if sound and not carried.refused:
            if not (checks.are_entangled(base, ours, theirs) and checks.has_fault(self._path, texts, carried.content)):
                return carried
            sound = False
        merged = self._world.merge(base.content, theirs.content, ours.content, "left")
        # A merge would take a look-alike in the place of a removed block for that block renamed.
        if merged.clean and not (sound and (carried.uprooted or checks.misplaces(base, merged.content, ours, theirs))):
            return carry.Carried(merged.content)
        # A collision is a fault to the gate, and is known by now. What is left of the two must only agree on names.
        if sound and not checks.has_fault(self._path, texts, carried.content, of_names=True):
            return carried
        rest = carry.apart(base, ours, theirs)
        if rest.refused and not checks.has_fault(self._path, texts, rest.content):
            return rest
        return carry.Carried(merged.content, carried.refused or [b""])


def is_rewrite(old: Text, new: Text) -> bool:
    """Whether little is left of a text but its imports."""
    if not (old.key_set & new.key_set) - {b""}:
        return True
    words = _own_words(old) if len(old.content) < CACHED_BYTES else _own_words.__wrapped__(old)
    return 2 * len(words & new.words) < len(words)


@lru_cache(maxsize=192)
def _own_words(text: Text) -> frozenset[bytes]:
    return (
        frozenset(telling_words(b"".join(line for line in text.lines if not is_import(line))))
        or text.words - COMMON_WORDS
    )


def _project(path: str, base: Text, new: Text, onto: Text, seen: bool) -> carry.Carried:
    carried = carry.project(base, new, onto, seen)
    if base.grammar and carried.by_lines and not checks.is_sound(path, carried.content, new, onto):
        carried = carry.project(base, new, onto, seen, by_lines=False)
    is_doubtful = base.grammar and carried.delicate
    broken = is_doubtful and (
        not checks.is_sound(path, carried.content, new, onto) or checks.misplaces(base, carried.content, new)
    )
    broken = broken or (carried.delicate and checks.leaks(base, new, onto, carried.content))
    if not broken and not (base.grammar and checks.defines_twice(path, base, new, onto, carried.content)):
        return carried
    carried = carry.apart(base, new, onto)
    return (
        carried if checks.is_sound(path, carried.content, new, onto) else carry.Carried(onto.content, carried.refused)
    )


def _difference(old: Text, new: Text) -> tuple[frozenset[bytes], frozenset[bytes]]:
    found = line_changes(old, new)
    removed = Counter(key for h in found for key in old.keys[h.a_start : h.a_end] if words_of(key))
    added = Counter(key for h in found for key in new.keys[h.b_start : h.b_end] if words_of(key))
    return frozenset(removed - added), frozenset(added - removed)


_remembered_difference = lru_cache(maxsize=64)(_difference)
_remembered = lru_cache(maxsize=128)(_project)
_remembered_pair = lru_cache(maxsize=128)(carry.combine)
