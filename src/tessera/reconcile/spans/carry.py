"""Making the change from one text to another in a third."""

from dataclasses import dataclass, field
from functools import partial

from tessera.reconcile.spans.changes import Change, Where
from tessera.reconcile.spans.imports import imported_names, is_import
from tessera.reconcile.spans.links import NONE
from tessera.reconcile.spans.meeting import ByLines, Meeting
from tessera.reconcile.spans.neighbours import may_not_parse, merged_by_lines
from tessera.reconcile.spans.text import Text, Tokens, defined_name
from tessera.reconcile.spans.touch import Touch, is_list_item, replaces, swaps_items, touch
from tessera.reconcile.spans.twins import twins


@dataclass
class Carried:
    content: bytes = b""
    refused: list[bytes] = field(default_factory=list)  # changes that were not made
    dropped: list[bytes] = field(default_factory=list)  # foreign text that the change removes or replaces
    overrode: bool = False  # it replaced foreign text, and with that what the foreign text stood for
    uprooted: bool = False  # one removed a statement that the other added to
    delicate: bool = False  # the two changed one line or one block, so the result may not parse
    by_lines: bool = False  # neighbouring changes were merged as lines, where that may not parse


class _Carrier:
    """Ours is the change being carried; theirs leads from its base to the text that it is carried to."""

    def __init__(self, base: Text, new: Text, onto: Text, by_lines: ByLines | None) -> None:
        self.meeting = Meeting(base, new, onto, by_lines)
        self.onto, self._base = onto, base
        self.result = Carried()

    def run(self) -> Carried:
        self.result.by_lines = any(map(may_not_parse, self.meeting.places))
        if not self.meeting.met:
            self.result.content = self.meeting.content(None)
            return self.result
        self.ours, self.theirs = self.meeting.ours, self.meeting.theirs
        self.assembly = self.meeting.assembly()
        pairs = twins(self.ours, self.theirs, self._base.words)
        self.assembly.emptied.update(lesser for lesser, _ in pairs)
        self._lesser = {greater: lesser for lesser, greater in pairs}
        self._twins = {change for pair in pairs for change in pair}
        for change in self.theirs.changes:
            if change in self._twins or change.arrived:
                continue
            if not change.old:
                self._insertion(change)
            elif met := touch(self.ours, change.old):
                self.result.delicate = True
                self._removal(change, met)
        self._finish()
        self.result.content = self.meeting.content(self.assembly)
        self.result.delicate |= self.assembly.layout.doubtful or not (self.ours.is_plain() and self.theirs.is_plain())
        return self.result

    def _swallowed(self, change: Change) -> list[Change]:
        """Our changes that remove the statement which their change is part of."""
        before, after = self.ours.removing.get(change.old.start - 1), self.ours.removing.get(change.old.stop)
        base = self.ours.base
        if before and before is after:
            apart = change.where is Where.LINES and change.new and self.theirs.side.indent(change.new.start) == 0
            return [] if apart and base.indent(change.old.stop) else [before]
        host = before if change.where is Where.TAIL else after if change.where is Where.HEAD else None
        if host and host.where is Where.LINES:
            return [host]
        inline = [(before, change.old.start), (after, change.old.stop)]
        joined = [mine for mine, at in inline if not base.begins_line(at)]
        if change.where is Where.LINES or not joined or not all(joined):
            return []
        return [mine for mine in joined if mine]

    def _refuse(self, changes: list[Change]) -> None:
        fresh = [change for change in changes if change not in self.assembly.skipped]
        self.assembly.skipped.update(fresh)
        self.assembly.emptied.difference_update(map(self._lesser.get, fresh))
        self.result.refused += [self._line_of(change) for change in fresh]

    def _line_of(self, change: Change) -> bytes:
        tokens, span = (self.ours.side, change.new) if change.new else (self.ours.base, change.old)
        return tokens.text.lines[tokens.line[span.start]]

    def _insertion(self, change: Change) -> None:
        raise NotImplementedError

    def _removal(self, change: Change, met: Touch) -> None:
        raise NotImplementedError

    def _finish(self) -> None:
        pass


class _Projector(_Carrier):
    """What their side removes is foreign text, and what it adds is what the foreign text stood for."""

    def __init__(self, base: Text, new: Text, onto: Text, by_lines: ByLines | None, seen: bool) -> None:
        super().__init__(base, new, onto, by_lines)
        self._seen = seen
        self._replaced: dict[Change, list[Change]] = {}

    def _insertion(self, change: Change) -> None:
        removing = self._swallowed(change)
        self.result.delicate |= bool(removing)
        if any(map(self.ours.new_words, removing)):
            self._refuse(removing)  # the block may only have been renamed, and then the hidden lines must stay
        elif removing:
            self.assembly.emptied.add(change)

    def _removal(self, change: Change, met: Touch) -> None:
        base = self.ours.base
        keeps_some = not change.new or not all(i in self.ours.removing for i in change.old)
        if met.adds and keeps_some and change.where is not Where.LINES and swaps_items(self.ours, met):
            self.result.overrode = True  # the foreign items that it keeps go, as usual
        elif met.adds and replaces(self.ours, met, self.theirs.new_words(change), self.onto.words, self._seen):
            self.assembly.skipped.add(change)
            self._replaced[change] = met.changes
            self.result.overrode = True
        elif met.adds:
            if not self._adds_names(change, met):
                self._refuse(met.changes)
            return
        else:
            self.assembly.emptied.update(met.changes)
            if self._swallowed(change):
                self.assembly.emptied.add(change)
                return
        if met.removes:
            self.result.dropped.append(base.text.lines[base.line[change.old.start]])

    def _finish(self) -> None:
        """Foreign text goes after all, if what was to replace it is refused for another reason."""
        skipped = self.assembly.skipped
        skipped -= {change for change, mine in self._replaced.items() if not skipped.isdisjoint(mine)}

    def _adds_names(self, change: Change, met: Touch) -> bool:
        """Names added to a foreign import get an import of their own."""
        base = self.ours.base
        line = base.line[change.old.start]
        if not base.text.grammar or change.old != base.of_line(line) or not is_import(base.text.lines[line]):
            return False
        names = imported_names(base, line)
        if any(i not in names and self.ours.to[i] == NONE and base.words(i, i + 1) for i in change.old):
            return False
        self.assembly.spared.update(set(change.old) - names)
        return True


class _Combiner(_Carrier):
    """Both sides are work to keep. Where they collide, theirs stays."""

    def _refuse(self, changes: list[Change]) -> None:
        """A definition that only came to lie in the place of another is added, though that other one stays."""
        super()._refuse(changes)
        base, side = self.ours.base, self.ours.side
        for mine in changes:
            if mine.where is Where.LINES and mine.old and mine.new and base.text.opens_block(base.line[mine.old.start]):
                old, new = defined_name(base, mine.old), defined_name(side, mine.new)
                if old and new and old != new and mine not in self._twins:
                    self.assembly.beside.add(mine)

    def _insertion(self, change: Change) -> None:
        removing = [mine for mine in self._swallowed(change) if mine not in self._twins]
        self.result.uprooted |= bool(removing)
        self._refuse(removing)

    def _removal(self, change: Change, met: Touch) -> None:
        self.result.uprooted |= met.adds and change.where is Where.LINES and _is_block(self.ours.base, change.old)
        if change.new and (met.adds or met.removes):
            self._refuse(met.changes)
        elif met.adds:
            self._refuse([mine for mine in met.changes if mine not in self._twins])
        elif self.theirs.new_words(change) and self._swallowed(change):
            self._insertion(change)  # it stands where only a bracket was
        else:
            self.assembly.emptied.update(met.changes)

    def _finish(self) -> None:
        """Two changes to one line collide, unless one of them only adds an item to a list."""
        base = self.ours.base

        def line(change: Change) -> int:
            return base.line[change.old.start - (change.where is Where.TAIL and not change.old)]

        def inline(changes: list[Change]) -> list[Change]:
            return [c for c in changes if c.where is not Where.LINES and not c.arrived and c not in self._twins]

        theirs = [c for c in inline(self.theirs.changes) if self.theirs.new_words(c) or self.theirs.old_words(c)]
        taken = {line(change) for change in theirs if not is_list_item(self.theirs, change)}
        ours = inline(self.ours.changes)
        lost = {line(c) for c in ours if c in self.assembly.skipped}
        lost.update(
            line(c)
            for c in ours
            if line(c) in taken
            and not is_list_item(self.ours, c)
            and (self.ours.new_words(c) or self.ours.old_words(c))
        )
        self._refuse([change for change in ours if line(change) in lost])


def _is_block(tokens: Tokens, span: range) -> bool:
    return tokens.line[span.start] < tokens.line[span.stop - 1]


def project(base: Text, new: Text, onto: Text, seen: bool, by_lines: bool = True) -> Carried:
    """The change from `base` to `new`, made in `onto`. Whatever else sets `base` apart from `onto` is foreign."""
    return _Projector(base, new, onto, partial(merged_by_lines, hidden=True) if by_lines else None, seen).run()


def combine(base: Text, ours: Text, theirs: Text, by_lines: bool = True) -> Carried:
    return _Combiner(base, ours, theirs, partial(merged_by_lines, hidden=False) if by_lines else None).run()


def apart(base: Text, new: Text, onto: Text) -> Carried:
    """The last resort: only those parts of the change that come nowhere near the differences of `onto`."""
    meeting = Meeting(base, new, onto)
    refused = [place.added[0] or place.removed[0] for place in meeting.contested if place.hunks[0]]
    return Carried(meeting.content(None), refused)
