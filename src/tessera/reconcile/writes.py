"""Writes that nobody has reported: whose they could be, and what becomes of them."""

from tessera.content import Entry
from tessera.reconcile import saves
from tessera.reconcile.bases import Start, find_start
from tessera.reconcile.ledger import Carrying, Version, Write
from tessera.reconcile.model import USER, Clash, Outcome
from tessera.reconcile.readings import Reading, spots
from tessera.reconcile.recording import Recording
from tessera.reconcile.spans.text import spelling
from tessera.reconcile.state import State
from tessera.reconcile.weave import Weave

_SPARE_WRITES = 14  # beyond two for each further holder
_SAVING_SECONDS = 2.0
NOBODY = ""  # a suspect that no report matches: the write holds the work of several


class Writes:
    def __init__(self, state: State) -> None:
        self._state, self._ledger, self._contents = state, state.ledger, state.contents

    def version(self, write: Write) -> Version:
        return self._ledger.version(write.number)

    def land(self, entry: Entry | None) -> None:
        """A new version is on disk."""
        state, ledger = self._state, self._ledger
        self._forget_moment_of_absence()
        if entry == state.disk.entry:
            return
        holders = state.world.holders()
        suspects = {h.session: state.floor(h.session, h.since) for h in holders if h.calling or not h.hooks}
        ledger.writes = [write for write in ledger.writes if write.state != "reset" or write.suspects]
        if not holders:
            self.settle()
        over = state.disk
        write = ledger.add_write(ledger.add(entry, state.world.now(), over), over.number, suspects)
        ledger.disk, ledger.earlier, ledger.bare_since = write.number, 0, None
        if entry == state.steps(ledger.editor).track.tip:
            self.reset(write)
        elif len(ledger.writes) > _SPARE_WRITES + 2 * (len(holders) - 1):
            self._shorten()

    def _forget_moment_of_absence(self) -> None:
        """An editor that saves by moving the old file away has deleted nothing."""
        ledger, absent = self._ledger, self._state.disk
        write = next((write for write in ledger.writes if write.number == absent.number), None)
        if write and absent.entry is None and self._state.world.now() - absent.at < _SAVING_SECONDS:
            if write.state == "reset":
                self.unreset(write)
            ledger.writes.remove(write)
            ledger.disk, ledger.bare_since = write.over, None

    def reset(self, write: Write | None) -> None:
        """The disk has the editor branch's tip. That discards the user's work, and only hides the sessions'."""
        state, ledger = self._state, self._ledger
        steps = state.steps(ledger.editor)
        before = steps.track.view
        if USER in steps.sessions():
            steps.drop(USER)
        ledger.writes = [other for other in ledger.writes if other.state != "reset" or other is write]
        thrown = [other.number for other in ledger.live_writes() if other is not write]
        thrown += [v.number for v in ledger.versions if v.author == USER and before != steps.track.view]
        for other in ledger.writes:
            other.state = "buried"
        if write:
            if before != steps.track.view:
                write.discarded = [steps.track.view, before]
            write.state = "reset"
            self.version(write).views = {ledger.editor: steps.track.tip}
            ledger.certain[USER] = write.number
        if thrown:
            # `git stash pop` makes those changes anew. The sessions' edits that come back with them are still theirs.
            for version in ledger.between(min(thrown), ledger.disk):
                version.discarded_by = version.discarded_by or ledger.disk
            if (woven := Weave(state).entry()) != steps.track.tip:
                ledger.add(woven, state.world.now())
        ledger.bare_since, ledger.shown_from = state.world.now(), ""

    def unreset(self, write: Write) -> None:
        """A session made what looked like a reset, so it discards nothing of anyone else's."""
        steps = self._state.steps(self._ledger.editor)
        if self._ledger.certain.get(USER) == write.number:
            self._ledger.certain[USER] = write.user_knew
        if write.discarded:
            without, with_edit = write.discarded
            steps.append(USER, self._contents.combine(without, with_edit, steps.track.view).entry)
        for version in self._ledger.versions:
            version.discarded_by = 0 if version.discarded_by == write.number else version.discarded_by
        for other in self._ledger.writes:
            if other.number < write.number and other.state == "buried":
                other.state = "live"

    def settle(self) -> None:
        """Writes that no session could have made become the user's edit."""
        for write in list(self._ledger.writes):
            if not write.suspects and write.state == "live":
                outcome = self.consume(write, USER, self._ledger.editor)
                self._state.clashes += [outcome.clash] if outcome.clash else []
                # The user sees no notices, so what is not recorded is kept as a conflict.
                is_refused = any(notice.kind == "unrecorded" for notice in outcome.notices)
                if not outcome.clash and (is_refused or saves.may_be_restored(self._state, outcome)):
                    before, ours, theirs = outcome.before, outcome.after, outcome.written
                    self._state.clashes.append(Clash(self._ledger.editor, USER, [], before, ours, theirs))
            elif not write.suspects:
                self._ledger.writes.remove(write)

    def consume(
        self,
        write: Write,
        session: str,
        branch: str,
        start: Start | None = None,
        taken: bool = False,
        undoes: bool = False,
    ) -> Outcome:
        state, ledger = self._state, self._ledger
        for other in ledger.writes:
            if other.number < write.number:
                self.base(other)
        ledger.writes.remove(write)
        if write.state == "reset":
            self.unreset(write)
        recording = Recording(state, session, branch)
        written = self.version(write)
        if start is None and session == USER:
            start = saves.known_start(state, write)
        by_user = session == USER or (taken and session not in write.suspects)
        floor = write.suspects.get(session) or (
            saves.floor(self._state, write) if by_user else min(state.floor(session), write.over)
        )
        floor = write.over if undoes else floor
        if start is None:
            start = find_start(state, written, self._ledger.since(floor, written), branch, USER if by_user else session)
            # A write that is still to be heard of may turn out to have come before this one.
            written.floor = floor if len(write.suspects) > 1 else 0
        outcome = recording.write(written, start)
        if recording.is_whole and ledger.carrying and write.label in ledger.carrying.labels:
            ledger.carrying.labels.remove(write.label)
        for name in {session, USER if by_user else session}:
            ledger.certain[name] = max(write.number, ledger.certain.get(name, 0))
        ledger.shown_from, ledger.bare_since = "", None
        return outcome

    def base(self, write: Write) -> Entry | None:
        """What the write seems to have started from, whoever made it."""
        if not write.base:
            version = self.version(write)
            candidates = self._ledger.since(min([saves.floor(self._state, write), *write.suspects.values()]), version)
            start = find_start(self._state, version, candidates, self._ledger.editor, USER)
            write.base, write.start = start.version.number, start.entry
            if start.version is not version:
                version.parent, version.root = start.version.number, start.version.root
        return write.start

    def steps_on_disk(self) -> list[tuple[Write, Entry | None]]:
        """Each unreported write, with the text that it is a change to.

        One that lacks only earlier unreported changes undid them, as when someone types on or takes a line back.
        Should a session report it, it turns out to have overwritten them by accident, and they come back.
        """
        ledger = self._ledger
        found = []
        first: Write | None = None
        for write in ledger.live_writes():
            base = self.base(write)
            over = ledger.version(write.over)
            follows = first is not None and write.over >= first.number and write.base >= first.base
            if not (follows and over.entry and self._same_weave(ledger.version(write.base), over)):
                first, follows = write, False
            found.append((write, over.entry if follows else base))
        return found

    def _same_weave(self, old: Version, new: Version) -> bool:
        """Whether nothing was recorded or woven in between two versions."""
        ledger = self._ledger
        reported = any(version.author for version in ledger.between(old.number + 1, new.number + 1))
        return not reported and (
            old.root == new.root or ledger.version(old.root).entry == ledger.version(new.root).entry
        )

    def carried(self, woven: Entry | None) -> Entry | None:
        """The weave with the unreported changes. Those that the last result had need not be made again."""
        ledger, last = self._ledger, self._ledger.carrying
        steps = self.steps_on_disk()
        entry, labels = woven, [write.label if base == write.start else -write.label for write, base in steps]
        if last and last.labels and set(labels).issuperset(last.labels):
            result = self._contents.combine(last.woven, woven, last.entry)
            if not result.refused and not self._contents.repeated(last.woven, woven, last.entry, result.entry):
                entry = result.entry
                steps = [step for step, label in zip(steps, labels, strict=True) if label not in last.labels]
        for write, base in steps:
            written = self.version(write).entry
            if written is not None or entry == base:
                entry = self._contents.combine_once(base, entry, written)
        ledger.carrying = Carrying(woven, entry, labels) if labels else None
        return entry

    def possible(self, session: str, named: bool) -> list[Write]:
        """The writes that could be the session's, by all the evidence."""
        ledger = self._ledger
        mine = [write for write in ledger.writes if session in write.suspects]
        holder = next((h for h in self._state.world.holders() if h.session == session), None)
        if not named:
            announced = ledger.version(ledger.certain.get(session, 0)).author != session
            sure = holder is not None and (holder.hooks or announced)
            return [write for write in mine if sure and write.state == "live" and len(write.suspects) == 1]
        if not mine and (holder is None or holder.hooks or holder.since >= self._state.world.now()):
            latest = [write for write in ledger.writes[-1:] if NOBODY not in write.suspects]
            return [write for write in latest if write.number > ledger.certain.get(session, 0)]
        written = [write for write in mine if write.state != "reset"]
        if len(written) == 1 and mine[-1].state == "live" and len(mine[-1].suspects) == 1:
            return written
        if len(mine) > 1:
            mine = [write for write in mine if not self._too_old_for(session, write)] or mine
        return mine

    def _too_old_for(self, session: str, write: Write) -> bool:
        """Whether the write started from a version before the session's last certain one, which another could have."""
        hooked = {holder.session for holder in self._state.world.holders() if holder.hooks} - {session}
        if len(write.suspects) == 1 or not hooked.isdisjoint(write.suspects):
            return False  # it may have been built on a stale write that only a hook will tell of
        old, new = self._contents.text(self.base(write)), self._contents.text(self.version(write).entry)
        if write.base >= write.suspects[session] or not old or not new:
            return False
        if not (changes := spots(old, new)):
            return False  # whoever made it went back to that version on purpose
        # One change that is missing may have been undone on purpose.
        enough = len(changes) + 2
        possible = (self._contents.text(v.entry) for v in self._ledger.between(write.suspects[session], write.number))
        return all(text and len(spots(text, new)) >= enough for text in possible)

    def only_reformats(self, write: Write, earlier: Write) -> bool:
        if write.over != earlier.number and self._ledger.version(write.over).entry != self.version(earlier).entry:
            return False
        a, b = (self._contents.text(self.version(each).entry) for each in (earlier, write))
        if not (a and b and sorted(spelling(a.content).split()) == sorted(spelling(b.content).split())):
            return False
        # A layout that the file has had may be that of another session's copy, in which it made the same change.
        versions = self._contents.texts(
            v.entry for v in self._ledger.between(min(write.suspects.values()), earlier.number)
        )
        return len(write.suspects) == 1 or not Reading(a, b, versions).tidied_alike()

    def _shorten(self) -> None:
        """Make the two oldest writes one."""
        ledger = self._ledger
        if spent := [write for write in ledger.writes if write.state != "live"]:
            ledger.writes.remove(spent[0])
            return
        first, second = ledger.writes[:2]
        older, newer = self.version(first), self.version(second)
        start, middle = self.base(first), self.base(second)
        one_writer = first.suspects.keys() == second.suspects.keys() and len(first.suspects) <= 1
        if middle != older.entry and not (one_writer and self.steps_on_disk()[1][1] == older.entry):
            # What the second write did, to the first one's text.
            newer.entry = self._contents.combine(middle, older.entry, newer.entry).entry
        second.base, second.start, newer.parent, newer.root = first.base, start, older.parent, older.root
        second.suspects = first.suspects if one_writer else {NOBODY: first.base}
        ledger.writes.remove(first)
        ledger.carrying = None
        ledger.versions.remove(older)
