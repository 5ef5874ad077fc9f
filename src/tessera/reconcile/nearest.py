"""Which saved version a whole-file write is nearest to."""

import re
from collections.abc import Sequence

from tessera.content import Entry
from tessera.reconcile.contents import Contents
from tessera.reconcile.ledger import Version
from tessera.reconcile.spans.meeting import line_changes
from tessera.reconcile.spans.text import COMMON_WORDS, Text, telling_words, words_of
from tessera.reconcile.state import State

_RESPELLED = re.compile(rb"\d*0|\d+[A-Z]+|[\dA-F]*[A-F][\dA-F]*")  # such as the ends of 1.50, 1PX and #FFF
# What stays of a line when its value, or the names that it imports, change.
_SUBJECT = re.compile(rb'^from.+?import|(?<=.)from"[^"]+"$|^[^=:(]+[=:]')


def possibly_older(contents: Contents, base: Version, written: Entry | None, older: list[Version]) -> list[Version]:
    """The earlier versions that the write resembles in some way, while it has nothing that came after them."""
    text, new = contents.text(base.entry), contents.text(written)
    if not text or not new:
        return []
    added, removed = new.key_set - text.key_set, text.key_set - new.key_set
    words = new.words - text.words - COMMON_WORDS
    found: list[Version] = []
    for version in reversed(older):
        other = contents.text(version.entry)
        if not other or other is text:
            continue
        if removed <= other.key_set and added.isdisjoint(other.key_set) and words.isdisjoint(other.words):
            continue
        if not any(map(words_of, (text.key_set - other.key_set) & new.key_set)):
            found.append(version)
    return found


def read_earlier(state: State, certain: Version, written: Entry | None, older: list[Version]) -> Version:
    """A writer may have read the file before it claimed it. Then its write lacks all that came in between."""
    contents = state.contents
    text, new = contents.text(certain.entry), contents.text(written)
    if not older or not text or not new:
        return certain
    version = nearest(contents, written, older[::-1], strict=False)
    old = contents.text(version.entry)
    if not old or old is new or not (text.words - old.words - COMMON_WORDS).isdisjoint(new.words):
        return certain
    if old.words - text.words - new.words - COMMON_WORDS:
        return certain  # the write would remove what had gone by then
    undone, left = line_changes(text, new), line_changes(old, new)
    if len(undone) == 1 and undone[0].a_end - undone[0].a_start <= 1:
        return certain  # one line was changed or removed, most likely on purpose
    return version if 0 < _size(old, new) < _size(text, new) and len(left) <= len(undone) else certain


def nearest(contents: Contents, written: Entry | None, candidates: Sequence[Version], strict: bool) -> Version:
    """The candidate that leaves the smallest edit; if `strict`, among those whose changes the write contains."""
    new, certain = contents.text(written), contents.text_or_empty(candidates[0].entry)
    if len(candidates) == 1 or not new:
        return candidates[0 if strict else -1]
    if not certain:
        return next((v for v in candidates if contents.text(v.entry)), candidates[0])
    ranked = []
    for version in {version.entry: version for version in candidates}.values():
        if text := contents.text_or_empty(version.entry):
            ranked.append((len(text.key_set ^ new.key_set), -version.number, version, text))
    ranked.sort(key=lambda rank: rank[:2])
    fitting: list[tuple[int, Version, Text]] = []
    for distance, _, version, text in ranked:
        if fitting and distance > fitting[0][0]:
            break
        if not _has_removed_line(certain, text, new) and (not strict or _contained(certain, text, new)):
            fitting.append((distance, version, text))
    if len(fitting) == 1:
        return fitting[0][1]

    def cost(version: Version, text: Text) -> tuple[int, ...]:
        # One line may have a name added to it, or put in the place of another that the writer never saw.
        words = len(text.words ^ new.words)
        return _size(text, new), _drops(certain, text, new), words, _mode_differs(version.entry, written)

    return min(fitting, key=lambda fit: cost(*fit[1:]))[1]


def _contained(certain: Text, text: Text, new: Text) -> bool:
    if text is certain:
        return True
    missing = text.key_set - new.key_set - certain.key_set
    back = (new.key_set & certain.key_set) - text.key_set
    if not missing and not back:
        return True
    if not back and _took_out_what_is_lacking(certain, text, new):
        return True
    # The writer may have changed or reformatted some of the new lines: then their words are all still there.
    brought = {word for word in text.words - certain.words if word in new.words or not _RESPELLED.fullmatch(word)}
    if not brought <= new.words or not (certain.words - text.words).isdisjoint(new.words):
        return False
    agreeing = len((text.line_set & new.line_set) - certain.line_set) + len(brought - COMMON_WORDS)
    return agreeing > len(back) and (bool(brought - COMMON_WORDS) or agreeing > len(missing))


def _took_out_what_is_lacking(certain: Text, text: Text, new: Text) -> bool:
    """Whether `text` only took words out of lines, such as a name out of an import, and the write lacks them there."""
    before, after, written = _words_apart(certain, text), _words_apart(text, certain), _words_apart(new, certain)
    return after < before and written.isdisjoint(before - after)


def _words_apart(text: Text, other: Text) -> set[bytes]:
    return set(
        words_of(b"".join(line for line, key in zip(text.lines, text.keys, strict=True) if key not in other.key_set))
    )


def _has_removed_line(certain: Text, text: Text, new: Text) -> bool:
    """Whether the write has changed a line that `text` removed: then it started from a version that had the line."""
    written = new.key_set - certain.key_set - text.key_set
    if not written:
        return False
    removed = certain.key_set - text.key_set - new.key_set
    for key in removed:
        vanished = telling_words(certain.lines[certain.keys.index(key)]) - text.words
        if vanished and (vanished <= new.words or len(vanished & new.words) > max(1, len(vanished) / 2)):
            return True
    return bool((subjects := _subjects(written) & _subjects(removed)) and subjects - _subjects(text.key_set))


def _subjects(keys: frozenset[bytes]) -> set[bytes]:
    return {found[0] for key in keys if (found := _SUBJECT.search(key))}


def _size(old: Text, new: Text) -> int:
    return sum(1 + h.a_end - h.a_start + h.b_end - h.b_start for h in line_changes(old, new))


def _drops(certain: Text, text: Text, new: Text) -> int:
    """How many of the additions since the certain version the write would have removed."""
    removals = (text.keys[h.a_start : h.a_end] for h in line_changes(text, new) if h.b_start == h.b_end)
    return sum(not certain.key_set.issuperset(keys) for keys in removals)


def _mode_differs(a: Entry | None, b: Entry | None) -> bool:
    return a is not None and b is not None and a.mode != b.mode
