"""Names that the file uses but does not define, which one side gave up while the other took them up."""

import re
from collections import Counter
from collections.abc import Callable

from tessera.merge.changes import Change
from tessera.merge.references import is_only_used
from tessera.merge.syntax import Syntax
from tessera.merge.text import BOM, WORD, words

_TOKEN = re.compile(WORD.pattern + rb"|\S")
_LONGEST_HUNK = 20_000


def unimported_name(merged: Syntax, changes: list[Change]) -> bytes | None:
    """A name that may have come from a removed `#include`, or another import that does not list what it brings in.

    It is taken to if it is named like the import, or if its last uses went with the import.
    """
    if not (pattern := merged.language.open_import):
        return None

    def imported(text: bytes) -> set[bytes]:
        return {b" ".join(words(match[1])) for match in re.finditer(rb"(?m)^(?:%s)?[ \t]*%s" % (BOM, pattern), text)}

    for change, other in (changes, changes[::-1]):
        removed = imported(b"\n".join(change.removed_lines()))
        if removed and (removed := removed - imported(merged.content)):
            stems = {re.sub(rb" (?:h|hpp|sh|php)$", b"", path).rpartition(b" ")[2].lower() for path in removed}
            gone = change.removed_words() - change.added_words()
            for name in sorted(other.added_words().keys() - words(other.before)):
                if name.lower() in stems and is_only_used(merged, name, as_member=True):
                    return name
                if name in gone and is_only_used(merged, name, as_member=False):
                    return name
    return None


def replaced_name(merged: Callable[[], Syntax], made: list[Change]) -> bytes | None:
    """A name that one side replaced all through the file, and that the other side's new code still has."""
    for change, other in (made, made[::-1]):
        written = other.added_words() - other.removed_words()
        names = {name for name, count in change.removed_words().items() if count > 1 and name in written}
        if names and (names := names.difference(words(change.after))):
            for (name, _), count in sorted(_replacements(change, names).items()):
                if count > 1 and is_only_used(merged(), name, as_member=True):
                    return name
    return None


def _replacements(change: Change, names: set[bytes]) -> Counter[tuple[bytes, bytes]]:
    from rapidfuzz.distance import Levenshtein

    found: Counter[tuple[bytes, bytes]] = Counter()
    for old, new in zip(change.old, change.new, strict=True):
        before, after = _TOKEN.findall(change.before, *old), _TOKEN.findall(change.after, *new)
        if len(before) + len(after) < _LONGEST_HUNK and not names.isdisjoint(before):
            for edit in Levenshtein.opcodes(before, after):
                is_swap = edit.tag == "replace" and edit.src_end - edit.src_start == 1
                if is_swap and before[edit.src_start] in names and WORD.match(after[edit.dest_start]):
                    found[before[edit.src_start], after[edit.dest_start]] += 1
    return found
