"""A session comes forward for its write: by its content, by picking it, or by being the only one it could be."""

from itertools import pairwise

from tessera.content import Entry
from tessera.reconcile.bases import Start
from tessera.reconcile.ledger import Write
from tessera.reconcile.model import UNKNOWN, USER, Candidate, Notice, Outcome, Unknown
from tessera.reconcile.recording import Recording
from tessera.reconcile.state import State
from tessera.reconcile.unseen import overwritten, reported_writes
from tessera.reconcile.writes import NOBODY, Writes


class Report:
    def __init__(self, state: State, session: str, branch: str) -> None:
        self._state, self._ledger, self._writes = state, state.ledger, Writes(state)
        self._session, self._branch = session, branch
        self._outcome = Outcome(state.view(branch), state.view(branch))

    def picked(self, label: int, exact: bool) -> Outcome:
        found = [write for write in self._ledger.writes if write.label == label]
        if not found:
            return self._ask(self._ledger.live_writes())
        return self._consume(found, UNKNOWN, exact, certain=False)

    def carried(self, written: Entry | None, old: Entry | Unknown | None, exact: bool) -> Outcome:
        found = reported_writes(self._state, self._session, written, old)
        if len(found) > 1:
            return self._ask(found)
        return self._consume(found, old, exact) if found else self._nothing_written()

    def saved(self, exact: bool, named: bool) -> Outcome:
        found = self._writes.possible(self._session, named)
        if not all(self._writes.only_reformats(later, earlier) for earlier, later in pairwise(found)):
            return self._ask(found)
        if found:
            return self._consume(found, UNKNOWN, exact)
        return self._nothing_written() if named else self._outcome

    def everything(self) -> Outcome:
        editor = self._state.steps(self._ledger.editor)
        self._writes.settle()
        if self._session != USER and USER in editor.sessions():
            if self._branch == editor.branch:
                editor.adopt(USER, self._session)
            else:
                self._add(self._move_users_edit())
        taken: set[int] = set()
        for write, base in self._writes.steps_on_disk():
            undoes = write.over in taken and base == self._ledger.version(write.over).entry
            taken.add(write.number)
            self._add(self._writes.consume(write, self._session, self._branch, taken=True, undoes=undoes))
        return self._outcome

    def _ask(self, writes: list[Write]) -> Outcome:
        for write in writes:
            version = self._writes.version(write)
            base = self._writes.base(write)
            base = self._ledger.version(write.over).entry if base == version.entry else base
            self._outcome.candidates.append(Candidate(write.label, version.entry, base, version.at))
        return self._outcome

    def _consume(self, writes: list[Write], old: Entry | Unknown | None, exact: bool, certain: bool = True) -> Outcome:
        start = self._known_start(writes[0], old, exact)
        for write in writes:
            self._add(self._writes.consume(write, self._session, self._branch, start if write is writes[0] else None))
        # No later report takes an earlier write. If nobody else could, only `certain` evidence makes it the user's.
        for other in self._ledger.writes:
            if other.number < writes[-1].number and self._session in other.suspects:
                floor = other.suspects.pop(self._session)
                if not other.suspects and not certain:
                    other.suspects[NOBODY] = floor
        # What the user had changed before a claim is not the claimer's, and need not be mentioned.
        if any(holder.session == self._session for holder in self._state.world.holders()):
            return self._with_leftovers(not certain and any(w.suspects.keys() == {NOBODY} for w in self._ledger.writes))
        return self._with_leftovers(self._has_unstaged())

    def _known_start(self, write: Write, old: Entry | Unknown | None, exact: bool) -> Start | None:
        if old is UNKNOWN:
            over = self._ledger.version(write.over)
            return Start(over, over.entry, exact=True) if exact else None
        over = overwritten(self._state, write, old, self._session)
        return Start(over, old, exact=True, seen=True) if exact else None

    def _nothing_written(self) -> Outcome:
        """To create a file just as another branch has it changes nothing on disk."""
        state, shown = self._state, self._state.disk.entry
        is_missing = self._outcome.before is None and shown and not state.steps(self._branch).track.steps
        if is_missing and shown and not self._ledger.live_writes() and state.world.fork(self._branch) is None:
            if state.world.blobs.size(shown.oid):
                self._outcome.written = shown
                self._outcome.notices.append(Notice("unrecorded", state.authors_of(None)))
            else:
                self._add(Recording(state, self._session, self._branch).change(None, shown))
        return self._with_leftovers(self._has_unstaged())

    def _has_unstaged(self) -> bool:
        return bool(self._ledger.live_writes()) or USER in self._state.steps(self._ledger.editor).sessions()

    def _with_leftovers(self, some: bool) -> Outcome:
        if some:
            self._outcome.notices.append(Notice("unstaged_left"))
        return self._outcome

    def _move_users_edit(self) -> Outcome:
        state = self._state
        editor, view = state.steps(self._ledger.editor), state.view(self._branch)
        steps, with_edit = list(editor.track.steps), editor.track.view
        editor.drop(USER)
        result = state.contents.project(editor.track.view, with_edit, view)
        if result.refused:
            editor.track.steps = steps
            return Outcome(view, view, notices=[Notice("unrecorded")])
        self._ledger.shown_from = ""
        return Recording(state, self._session, self._branch).change(view, result.entry)

    def _add(self, part: Outcome) -> None:
        total = self._outcome
        total.after, total.written = part.after, part.written
        total.notices += [notice for notice in part.notices if notice not in total.notices]
        total.clash = part.clash or total.clash
