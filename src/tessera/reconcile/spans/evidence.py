"""What one text shows of having started from another."""

from itertools import pairwise

from tessera.reconcile.spans.changes import Change, Side, Where
from tessera.reconcile.spans.imports import imported_names, is_import
from tessera.reconcile.spans.nesting import continues
from tessera.reconcile.spans.text import COMMON_WORDS, Tokens, defined_name, opening_of, telling_words, words_of

_HEADING_LINES = 3


class Evidence:
    """What our side shows of having started from a text with their changes."""

    def __init__(self, ours: Side, theirs: Side, known: frozenset[bytes]) -> None:
        self._ours, self._theirs, self._known = ours, theirs, known
        self._added = [(c, ours.new_words(c)) for c in ours.changes if c.new and not c.arrived]

    def contains(self, change: Change) -> bool:
        ours, theirs = self._ours, self._theirs
        if change.arrived:
            return all(theirs.origin[j] in ours.moved for j in change.new)
        if not change.new:
            return self.removes(change)
        if change.where is Where.LINES:
            return self._has_lines(change) and not self.has_sibling(change)
        return all(i in ours.removing for i in change.old) and self._has_words(change)

    def proves(self, change: Change) -> bool:
        """Whether an addition that we have too could hardly be ours by chance: it brings a word, and occurs once."""
        theirs = self._theirs
        if change.arrived or not change.new:
            return change.arrived
        novel = set(theirs.new_words(change)) - self._known - COMMON_WORDS
        lines = range(theirs.side.line[change.new.start], theirs.side.line[change.new.stop - 1] + 1)
        text = theirs.side.text
        return any(text.is_unique(line) and not novel.isdisjoint(words_of(text.lines[line])) for line in lines)

    def is_needed(self, change: Change, definitions: bool) -> bool:
        """Whether text of our own uses what they import, or define in one line: then we may well have added it too."""
        side, ours = self._theirs.side, self._ours.side
        if not change.new:
            return False
        line = side.line[change.new.start]
        names = set()
        if is_import(side.text.lines[line]):
            names = {side.keys[i] for i in imported_names(side, line) if i in change.new} - COMMON_WORDS
            names &= ours.text.words
        elif definitions and change.new == side.of_line(line) and (name := defined_name(side, change.new)):
            names = {name}
        return bool(names) and names <= {
            word
            for mine, words in self._added
            if not is_import(first_line(ours, mine.new))
            and any(ours.line_key(i) not in side.text.key_set for i in mine.new)
            for word in words
        }

    def removes(self, change: Change) -> bool:
        """Text that we changed was there for us to see. A line that we replaced may not have been."""
        ours = self._ours
        if not all(i in ours.removing for i in change.old):
            return False
        replacing = [mine for mine in dict.fromkeys(ours.removing[i] for i in change.old) if ours.new_words(mine)]
        return not any(mine.where is not Where.LINES or self._same_name(mine) for mine in replacing)

    def only_removes(self, change: Change) -> bool:
        """Whether we have neither the lines that they replaced nor anything in their place."""
        removing = self._ours.removing
        return all(i in removing and not removing[i].new for i in change.old)

    def changes_line(self, change: Change) -> bool:
        """Whether we have, in place of one line that they removed, one that begins alike."""
        ours, base = self._ours, self._ours.base
        mine = ours.removing.get(change.old.start)
        if not mine or not mine.new or base.line[change.old.start] != base.line[change.old.stop - 1]:
            return False
        begins_alike = base.keys[mine.old.start] == ours.side.keys[mine.new.start]
        known = ours.side.line_key(mine.new.start) in self._theirs.side.text.key_set
        return begins_alike and not known and not is_import(first_line(base, change.old))

    def _same_name(self, mine: Change) -> bool:
        name = defined_name(self._ours.base, mine.old)
        return name is not None and name == defined_name(self._ours.side, mine.new)

    def _near(self, change: Change) -> list[tuple[Change, list[bytes]]]:
        lines = self._ours.base.line
        first, last = lines[change.old.start - 1], lines[change.old.stop]
        return [(c, words) for c, words in self._added if lines[c.old.start - 1] <= last and lines[c.old.stop] >= first]

    def _has_words(self, change: Change) -> bool:
        near = self._near(change)
        if words := self._theirs.new_words(change):
            have = {word for _, added in near for word in added}
            return have.issuperset(words) or self._has_some_items(change, have)
        return any(self._ours.new_keys(mine) == self._theirs.new_keys(change) for mine, _ in near)

    def _has_some_items(self, change: Change, have: set[bytes]) -> bool:
        """Of several new list items, we may have removed or changed some. One that our code uses may be our own."""
        side = self._theirs.side
        line = side.line[change.new.start]
        items = imported_names(side, line) if side.text.grammar and is_import(side.text.lines[line]) else change.new
        novel = {side.keys[i] for i in change.new if i in items} - self._known - COMMON_WORDS
        is_list = b"," in side.source(change.new.start, change.new.stop)
        return is_list and not have.isdisjoint(novel) and not self.is_needed(change, definitions=False)

    def _has_lines(self, change: Change) -> bool:
        """A block is ours too if we have its first line, or most of its lines."""
        side = self._theirs.side
        lines = range(side.line[change.new.start], side.line[change.new.stop - 1] + 1)
        spans = [side.of_line(line) for line in lines if line == lines.start or not continues(side.text.keys[line])]
        telling = [words for span in spans if not COMMON_WORDS.issuperset(words := side.words(span.start, span.stop))]
        if not telling:
            return any(self._ours.new_keys(mine) == self._theirs.new_keys(change) for mine, _ in self._near(change))
        if sum(map(len, telling)) == 1 and len(lines) == 1:  # to use a word is not to have `@Test`
            return side.text.keys[lines.start] in self._ours.side.text.key_set
        novel = not self._known.issuperset(telling[0])
        options = self._added if novel else self._near(change)
        if is_import(side.text.lines[lines.start]):
            imports = (words for c, words in options if is_import(first_line(self._ours.side, c.new)))
            return any(have.issuperset(telling[0]) or self._has_some_items(change, have) for have in map(set, imports))
        written = b" %s " % b" \0 ".join(b" ".join(words) for _, words in options)
        # Siblings often differ only in their names.
        opening = opening_of(side, change.new)
        present = [b" %s " % b" ".join(words) in written for words in telling]
        if not all(b" %s " % word in written for word in set(side.words(opening.start, opening.stop)) - self._known):
            # With its name and all its body, it is theirs, whatever we did to its parameters.
            return len(present) > 1 and all(present[1:]) and self.has_name(change, whole_line=False)
        brought = {word for words in telling for word in words} - self._known - COMMON_WORDS
        if brought and not any(b" %s " % word in written for word in brought):
            return False
        if 2 * sum(present) > len(present) and (present[0] or len(present) > 3):
            return True
        # We may have added to the first line.
        grown = any(set(words).issuperset(telling[0]) for _, words in self._near(change))
        return novel and grown and 2 * (1 + sum(present[1:])) > len(present)

    def has_sibling(self, change: Change) -> bool:
        """Whether our block like theirs is another: it has no name of theirs, and other words in its heading.

        Words replaced on several lines say the same.
        """
        side = self._theirs.side
        opening = opening_of(side, change.new)
        if change.where is not Where.LINES or opening == change.new or is_import(first_line(side, change.new)):
            return False
        written = {word.lower() for _, words in self._added for word in words}
        head = side.words(opening.start, opening.stop)
        name = dict(pairwise(head)).get(b"id") if side.keys[opening.start] == b"<" else defined_name(side, opening)
        if name and name.lower() in written:
            return False
        first, last = side.line[opening.start], side.line[change.new.stop - 1]
        novel = (telling_words(side.text.lines[n]) - self._known for n in range(first, last + 1))
        lacking = [n for n, words in enumerate(novel) if any(word.lower() not in written for word in words)]
        brings = any(set(words) - side.text.words - COMMON_WORDS for _, words in self._near(change))
        return bool(brings and lacking) and (lacking[0] < _HEADING_LINES or len(lacking) > 1)

    def has_name(self, change: Change, whole_line: bool) -> bool:
        """Whether we have a block that opens as theirs does, or failing `whole_line` one with the same new name."""
        if change.where is not Where.LINES or not change.new or change.arrived:
            return False
        side = self._theirs.side
        opening = opening_of(side, change.new)
        words, name = side.words(opening.start, opening.stop), defined_name(side, opening)
        if self._known.issuperset(words):
            return False
        for mine, added in self._added:
            own = opening_of(self._ours.side, mine.new)
            if self._ours.side.words(own.start, mine.new.stop)[: len(words)] == words:
                return True
            if name and name not in self._known and defined_name(self._ours.side, mine.new) == name:
                return not whole_line or (opening != change.new and set(added).issuperset(words))
        return False


def first_line(tokens: Tokens, span: range) -> bytes:
    return tokens.text.lines[tokens.line[span.start]]
