"""Turning one write into an edit of one branch."""

from tessera.content import Entry
from tessera.reconcile.bases import Start, read
from tessera.reconcile.contents import Result
from tessera.reconcile.hidden import project_shown
from tessera.reconcile.ledger import Version
from tessera.reconcile.model import USER, Clash, Holder, Notice, Outcome
from tessera.reconcile.spans.guard import guard
from tessera.reconcile.spans.text import Text, key_of, telling_words, words_of
from tessera.reconcile.state import State
from tessera.reconcile.weave import Weave


def excerpt(lines: list[bytes]) -> str:
    line = next((line for line in lines if words_of(line)), lines[0] if lines else b"")
    return " ".join(line.decode(errors="replace").split())[:80]


class Recording:
    def __init__(self, state: State, session: str, branch: str) -> None:
        self._state, self._session, self._branch = state, session, branch
        self._ledger, self._contents = state.ledger, state.contents
        self._steps = state.steps(branch)
        self.outcome = Outcome(self._steps.track.view, self._steps.track.view)
        self.is_whole = False  # the write's change went into the view just as it was

    def write(self, written: Version, start: Start) -> Outcome:
        """Record a write to the checkout."""
        state, ledger, outcome = self._state, self._ledger, self.outcome
        now = state.world.now()
        reporter = Holder(self._session, self._branch, now, now, False, False) if self._session != USER else None
        kept = Weave(state, reporter).is_kept()
        behind, result = self._project(written.entry, start)
        written.author, written.views = self._session, {self._branch: result.entry}
        written.branch = self._branch
        written.root, written.parent = start.version.root, start.version.number
        base, new = (behind, result.entry) if start.exact else self._guarded(behind, result.entry)
        self.change(base, new)
        weave = Weave(state, reporter)
        altered = result.refused or result.dropped or result.overrode or outcome.clash or start.stale
        self.is_whole = not altered and (base, new) == (behind, result.entry)
        if kept and self.is_whole and weave.parts:
            grown = self._contents.combine(start.entry, written.entry, ledger.woven)
            if not grown.refused and grown.entry:
                weave.keep(grown.entry)
        outcome.written = written.entry
        written.effect = [outcome.before, outcome.after] if written.floor else []
        if result.refused:
            outcome.notices.append(Notice("unrecorded", self._holders_of(result.refused), excerpt(result.refused)))
        elif start.stale:
            outcome.notices.append(Notice("unrecorded", [], self._lacking(start.entry, start.version.entry)[1]))
        self._tell_differences(written.entry, weave.entry(), result, start)
        if start.entry == written.entry and all(notice.kind == "merged" for notice in outcome.notices):
            # Others had made every change of this write already. If it was one to this branch too, it still is not.
            keys, text = self._lacking(outcome.after, written.entry)
            outcome.notices = [Notice("unrecorded", [], text)] if keys else outcome.notices
        return outcome

    def _project(self, written: Entry | None, start: Start) -> tuple[Entry | None, Result]:
        """The write in the branch's own text, and what that text was before it."""
        behind = self._ledger.view_behind(start.version, self._branch)
        if start.entry != start.version.entry:
            behind = self._contents.caught_up(behind, self.outcome.before, start.entry)
        result = project_shown(self._state, start.entry, written, behind, start.seen)
        if result.refused or result.dropped or result.overrode:
            behind = self._contents.caught_up(behind, self.outcome.before, start.entry)
            result = project_shown(self._state, start.entry, written, behind, start.seen)
        return behind, result

    def _guarded(self, base: Entry | None, new: Entry | None) -> tuple[Entry | None, Entry | None]:
        """The same change, but leaving alone what peers on the branch have not yet committed."""
        contents, session = self._contents, self._session
        peers = [(before, step) for before, step in self._steps if session not in step.sessions]
        if not peers or base == new:
            return base, new
        old, text = contents.text(base), contents.text(new)
        if not old or not text:
            alone = self._steps.own([session]).entry
            same_bytes = base and new and base.oid == new.oid
            return (base if same_bytes or base is None else alone), new
        if not any(self._undoes(old, text, before, step.after) for before, step in peers):
            return base, new
        alone = self._steps.own([session]).entry
        alone_text = contents.text_or_empty(alone)
        view = contents.text_or_empty(self._steps.track.view)
        if not alone_text or not view:
            return base, new
        own_lines: frozenset[bytes] = frozenset()
        for before, step in self._steps:
            a, b = contents.text_or_empty(before), contents.text(step.after)
            if a and b and session in step.sessions:
                own_lines |= b.key_set - a.key_set
        # A user who kept some of the peers' work had it before their eyes.
        trusted = session == USER and any(map(words_of, (old.key_set & text.key_set) - alone_text.key_set))
        guarded = guard(old, text, alone_text, view, own_lines, trusted)
        if not (contents.is_sound(guarded.base, old, alone_text) and contents.is_sound(guarded.new, old, text)):
            return alone, self._beside_peers(base, new, alone)
        if guarded.changed:
            gone = old.key_set - text.key_set
            self.outcome.notices.append(Notice("merged", self._peers_of(set(gone)), self._lacking(base, new)[1]))
        return contents.with_content(base, guarded.base), contents.with_content(new, guarded.new)

    def _beside_peers(self, base: Entry | None, new: Entry | None, alone: Entry | None) -> Entry | None:
        """The change with the peers' work taken for another branch's, which no write can alter."""
        result = self._contents.project(base, new, alone, seen=False)
        if result.refused:
            self.outcome.notices.append(Notice("unrecorded", [], excerpt(result.refused)))
        return result.entry

    def _undoes(self, old: Text, new: Text, before: Entry | None, after: Entry | None) -> bool:
        """A quick look at whether the change from `old` to `new` may undo some of a step."""
        a, b = self._contents.text_or_empty(before), self._contents.text(after)
        if not a or not b:
            return True
        removed, added = self._contents.difference(old, new)
        if not (removed.isdisjoint(b.key_set) and added.isdisjoint(a.key_set)):
            their_removed, their_added = self._contents.difference(a, b)
            if not removed.isdisjoint(their_added) or not added.isdisjoint(their_removed):
                return True
        return bool(((old.words - new.words) & b.words) - a.words or ((new.words - old.words) & a.words) - b.words)

    def change(self, base: Entry | None, new: Entry | None) -> Outcome:
        """Record a change to the branch's own text."""
        contents, outcome, view = self._contents, self.outcome, self._steps.track.view
        result = contents.combine(base, new, view)
        peers = [session for session in self._steps.sessions() if session != self._session]
        if result.refused:
            theirs = contents.combine(base, view, new).entry
            old, now = contents.text_or_empty(base), contents.text(view)
            named = self._peers_of(set(now.key_set - old.key_set)) if old and now else []
            outcome.clash = Clash(self._branch, self._session, named or peers, base, result.entry, theirs)
        self._steps.append(self._session, result.entry)
        outcome.after = result.entry
        return outcome

    def _tell_differences(self, written: Entry | None, woven: Entry | None, result: Result, start: Start) -> None:
        outcome = self.outcome
        deleted = outcome.after is None and outcome.before is not None
        if outcome.clash or deleted or any(notice.kind == "unrecorded" for notice in outcome.notices):
            return
        # An edit tool drops nothing that it did not find there.
        overwrites = not start.seen or bool(result.dropped)
        keys, text = self._lacking(outcome.after, result.entry)
        if keys and overwrites:
            outcome.notices.append(Notice("restored", self._peers_of(keys) or self._state.authors_of(keys), text))
            return
        if line := self._maybe_removed(written, start):
            outcome.notices.append(Notice("restored", self._state.authors_of({key_of(line)}), excerpt([line])))
        keys, text = self._lacking(woven, written)
        if keys and overwrites:
            outcome.notices.append(Notice("restored", self._peers_of(keys) or self._holders_of(list(keys)), text))
        elif outcome.after != result.entry:
            outcome.notices.append(Notice("merged", [name for name in self._steps.sessions() if name != self._session]))
        elif woven != written and not self._ledger.writes and (others := self._holders_of([])):
            outcome.notices.append(Notice("merged", others))

    def _maybe_removed(self, written: Entry | None, start: Start) -> bytes:
        """A line that the branch keeps because another branch seems to have removed it, though the writer may have."""
        view, before = map(self._contents.text, (self.outcome.after, self.outcome.before))
        reading = read(self._contents, start.entry, written, start.candidates)
        if not (view and before and reading):
            return b""
        hidden = reading.maybe_removed((view.key_set | before.key_set) - reading.text.key_set - reading.new.key_set)
        if kept := hidden & view.key_set:
            return view.lines[min(map(view.keys.index, kept))]
        # The writer changed a line, and a word of it that the write lacks stays.
        changed = (before.lines[before.keys.index(key)] for key in sorted(hidden))
        return next((line for line in changed if (telling_words(line) & view.words) - reading.new.words), b"")

    def _lacking(self, whole: Entry | None, part: Entry | None) -> tuple[set[bytes], str]:
        """The lines of `whole` that `part` lacks, and the first of them."""
        a, b = self._contents.text(whole), self._contents.text_or_empty(part)
        if not a or not b or a is b:
            return set(), ""
        keys = {key for key in a.key_set - b.key_set if words_of(key)}
        lines = [a.lines[n] for n in sorted(map(a.keys.index, list(keys)[:50]))]
        telling = [line for line in lines if not b.words.issuperset(words_of(line))]
        return keys, excerpt(telling or lines)

    def _peers_of(self, keys: set[bytes]) -> list[str]:
        return [session for session in self._state.authors_of(keys) if session != self._session]

    def _holders_of(self, lines: list[bytes]) -> list[str]:
        """The sessions that hold the file for a branch which has one of these lines, or else for any other branch."""
        others = [holder for holder in self._state.world.holders() if holder.branch != self._branch]
        having = [
            holder
            for holder in others
            if (text := self._contents.text(self._state.view(holder.branch))) and not text.key_set.isdisjoint(lines)
        ]
        return [holder.session for holder in having or others]
