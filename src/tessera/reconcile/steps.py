"""A branch's uncommitted edits, as a chain of steps from its tip to its view."""

from collections.abc import Collection, Iterator, Sequence

from tessera.content import Entry
from tessera.reconcile.contents import Contents
from tessera.reconcile.ledger import Step, Track
from tessera.reconcile.model import Clash, Own, Share

# Steps beyond one for each session: the first so many are left alone, and past the second they are joined.
_LOOSE_STEPS = 4
_MOST_STEPS = 32


class Steps:
    def __init__(self, branch: str, track: Track, contents: Contents) -> None:
        self.branch, self.track, self._contents = branch, track, contents

    def __iter__(self) -> Iterator[tuple[Entry | None, Step]]:
        """Each step with what it started from."""
        return zip([self.track.tip, *(step.after for step in self.track.steps)], self.track.steps, strict=False)

    def sessions(self) -> list[str]:
        return list(dict.fromkeys(session for step in self.track.steps for session in step.sessions))

    def append(self, session: str, after: Entry | None) -> None:
        steps = self.track.steps
        if after == self.track.view:
            return
        steps.append(Step([session], after))
        self._tidy()
        spare = len(self.track.steps) - len(self.sessions())
        if spare > _LOOSE_STEPS:
            self._sink()
        if len(self.track.steps) - len(self.sessions()) > _MOST_STEPS:
            self._join()

    def _tidy(self) -> None:
        kept: list[Step] = []
        for step in self.track.steps:
            if kept and kept[-1].sessions == step.sessions:
                kept.pop()
            if step.after != (kept[-1].after if kept else self.track.tip):
                kept.append(step)
        self.track.steps = kept if kept and kept[-1].after != self.track.tip else []

    def _sink(self) -> None:
        """Fold the newest step into its session's previous one, unless it needs a step in between."""
        *steps, newest = self.track.steps
        home = max((n for n, step in enumerate(steps) if step.sessions == newest.sessions), default=None)
        if home is None:
            return
        afters = []
        for step in steps[home:-1]:
            result = self._contents.project(steps[-1].after, newest.after, step.after)
            if result.refused or result.dropped or result.overrode:
                return
            afters.append(result.entry)
        for step, after in zip(steps[home:], [*afters, newest.after], strict=True):
            step.after = after
        self.track.steps = steps
        self._tidy()

    def _join(self) -> None:
        """Sessions that keep changing each other's lines end up sharing those steps."""
        steps = self.track.steps
        n = min(
            range(len(steps) - 2, len(steps) // 2, -1), key=lambda n: len({*steps[n].sessions, *steps[n - 1].sessions})
        )
        steps[n - 1 : n + 1] = [Step(sorted({*steps[n - 1].sessions, *steps[n].sessions}), steps[n].after)]
        self._tidy()

    def own(self, sessions: Collection[str]) -> Own:
        entry = self.track.tip
        needs: list[str] = []
        passed: list[tuple[Entry | None, Step]] = []
        for before, step in self:
            if not any(session in sessions for session in step.sessions):
                passed.append((before, step))
                continue
            needs += step.sessions
            result = self._contents.project(before, step.after, entry)
            if result.refused or result.overrode:
                needs += self._needed(before, step, passed)
            entry = result.entry
        return Own(entry, [session for session in dict.fromkeys(needs) if session not in sessions])

    def _needed(self, before: Entry | None, step: Step, passed: list[tuple[Entry | None, Step]]) -> list[str]:
        """The sessions without whose earlier steps this one does not apply."""
        needed = []
        for earlier, peer in passed:
            without = self._contents.project(peer.after, earlier, before).entry
            result = self._contents.project(before, step.after, without)
            if result.refused or result.overrode:
                needed += peer.sessions
        return needed or [session for _, peer in passed for session in peer.sessions]

    def rebase_on_own(self, sessions: Collection[str]) -> None:
        """Make these sessions' edits part of the tip. The view stays exactly as it is."""
        kept: list[Step] = []
        for before, step in self:
            if others := [session for session in step.sessions if session not in sessions]:
                kept.append(Step(others, step.after))
                continue
            for earlier in kept:
                earlier.after = self._contents.project(before, step.after, earlier.after).entry
        self.track.tip, self.track.steps = self.own(sessions).entry, kept
        self._tidy()

    def uncommit(self, session: str, tip: Entry | None, shares: Sequence[Share]) -> None:
        if not shares or shares[-1][1] != self.track.tip:
            shares = [(session, self.track.tip)]
        self.track.steps[:0] = [Step([author], after) for author, after in shares]
        self.track.tip = tip
        self._tidy()

    def drop(self, session: str) -> None:
        """Take the session's edits out, but for what later edits of peers stand on."""
        entry = self.track.tip
        kept: list[Step] = []
        for before, step in self:
            if step.sessions == [session]:
                continue
            result = self._contents.project(before, step.after, entry)
            if result.refused:
                # The peer changed something inside the session's text, which therefore becomes the peer's.
                lean = self._contents.combine(before, entry, step.after).entry
                result.entry = lean
            entry = result.entry
            kept.append(Step([name for name in step.sessions if name != session], entry))
        self.track.steps = kept
        self._tidy()

    def adopt(self, old: str, new: str) -> None:
        for step in self.track.steps:
            step.sessions = sorted({new if session == old else session for session in step.sessions})
        self._tidy()

    def follow(self, tip: Entry | None) -> list[Clash]:
        """Move the edits onto a new tip. Where they no longer apply, the tip's text stays."""
        old = self.track.tip
        if tip == old:
            return []
        chain = list(self)
        view = self.track.view
        if contained := [n for n, (_, step) in enumerate(chain) if step.after == tip]:
            self.track.tip, self.track.steps = tip, self.track.steps[contained[-1] + 1 :]
            return []
        refused: list[bytes] = []
        colliding: list[str] = []
        kept = []
        results = [self._contents.combine(old, step.after, tip) for _, step in chain]
        for (_, step), result in zip(chain, results, strict=True):
            colliding += step.sessions if not set(result.refused) <= set(refused) else []
            refused = result.refused
            if refused and not results[-1].refused:
                # It only collides with later steps that the tip has. What is left of it must not pass to their authors.
                result.entry = self._contents.caught_up(tip, results[-1].entry, step.after)
            kept.append(Step(step.sessions, tip if self._only_reorders(old, tip, result.entry) else result.entry))
        self.track.tip, self.track.steps = tip, kept
        self._tidy()
        if not refused:
            return []
        theirs = self._contents.combine(old, tip, view).entry
        return [Clash(self.branch, session, [], old, self.track.view, theirs) for session in dict.fromkeys(colliding)]

    def _only_reorders(self, old: Entry | None, tip: Entry | None, entry: Entry | None) -> bool:
        """Whether the new tip has all of an edit, but with its additions in another order or layout."""
        before, a, b = map(self._contents.text, (old, tip, entry))
        if not (before and a and b and tip and entry) or tip.mode != entry.mode or sorted(a.keys) != sorted(b.keys):
            return False
        known = before.key_set
        old_lines = [[line for line, key in zip(t.lines, t.keys, strict=True) if key in known] for t in (a, b)]
        return old_lines[0] == old_lines[1] and (sorted(a.lines) == sorted(b.lines) or a.key_set != known)
