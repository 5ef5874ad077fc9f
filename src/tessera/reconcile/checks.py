"""What a projected or combined text must pass. Each check looks only at the texts, not at how it was made."""

import re

from tessera.merge import parses
from tessera.merge.languages import language_for
from tessera.merge.syntax import LimitError
from tessera.reconcile.spans.blocks import strays
from tessera.reconcile.spans.meeting import line_changes
from tessera.reconcile.spans.text import COMMON_WORDS, Text, telling_words, text_of, words_of

_AT_MARGIN = re.compile(rb"^\w+", re.MULTILINE)
_FIRST_WORD = re.compile(rb"^[ \t]*(\w+)", re.MULTILINE)


def is_sound(path: str, content: bytes, *inputs: Text) -> bool:
    # A name that has strayed out of its list parses as a statement.
    if set(_AT_MARGIN.findall(content)).difference(*(_FIRST_WORD.findall(text.content) for text in inputs)):
        return False
    return parses(path, content) is not False or any(parses(path, text.content) is False for text in inputs)


def misplaces(base: Text, content: bytes, *sides: Text) -> bool:
    """Whether a line that a side added lies in another block, though its own is there."""
    result = text_of(content, base.grammar)
    return any(path in result.paths for side in sides for path, _ in strays(base, side, result) if path)


def leaks(base: Text, new: Text, onto: Text, content: bytes) -> bool:
    """Whether all the words that some foreign change brought are in the result, and the writer typed none of them."""
    kept = (base.words - onto.words - COMMON_WORDS).intersection(words_of(content))
    kept = frozenset(word for word in kept if new.content.count(word) <= base.content.count(word))
    lines = (base.lines[hunk.b_start : hunk.b_end] for hunk in (line_changes(onto, base) if kept else ()))
    brought = (telling_words(b"".join(run)) - onto.words for run in lines)
    return any(words and words <= kept for words in brought)


def defines_twice(path: str, base: Text, new: Text, onto: Text, content: bytes) -> bool:
    """Whether the change brings in a name that `onto` has already, where `base` did not show it."""
    return bool(((new.words - base.words) & onto.words) - COMMON_WORDS) and has_fault(
        path, [base.content, onto.content, new.content], content
    )


def are_entangled(base: Text, ours: Text, theirs: Text) -> bool:
    """Whether both sides bring in one name, or one uses a name that the other took out."""
    if (ours.words - base.words) & (theirs.words - base.words) - COMMON_WORDS:
        return True
    for one, other in ((ours, theirs), (theirs, ours)):
        gone = base.words - one.words
        if gone and any(word in line for line in other.line_set - base.line_set for word in gone):
            return True
    return False


def has_fault(path: str, texts: list[bytes], content: bytes, of_names: bool = False) -> bool:
    from tessera.merge.gate import Inputs, find_fault  # slow to import, and seldom needed

    language = language_for(path)
    try:
        fault = language and find_fault(Inputs(language, texts), content)
    except (LimitError, RecursionError):
        return False
    return bool(fault and (fault.name or not of_names))
