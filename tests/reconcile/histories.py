"""Random histories of sessions and the user working on one file, checked against what each of them meant.

Run it for the rates: `python -m tests.reconcile.histories 5000`; with `--seed N` it prints that one history.
"""

import argparse
import random
from collections import Counter
from dataclasses import dataclass, field
from itertools import count

from tessera.merge import parses
from tessera.reconcile import USER
from tests.reconcile.checkout import Checkout, kinds
from tests.reconcile.dialects import DIALECTS, LATER_SEEDS, MARKER, block_around, markers, modules


class Violation(AssertionError):
    pass


@dataclass
class Intent:
    """One write, and what its author meant by it."""

    session: str
    copy: str
    text: str
    added: set
    removed: set
    within: str | None
    block: set
    payload: dict = field(default_factory=dict)


class Oracle:
    """Knows who wrote and who removed each marker, and judges the texts by that."""

    def __init__(self, dialect, start, branches):
        self.dialect, self.start, self.branches = dialect, start, branches
        self.places = dialect.places(start)
        self.author, self.parent, self.stood_for, self.added_to = {}, {}, {}, {}
        self.removed_by = {session: set() for session in branches}
        self.present = {branch: markers(start) for branch in branches.values()}  # must be there unless removed
        self.gone = {branch: set() for branch in branches.values()}  # must not be there
        self.retyped = {branch: set() for branch in branches.values()}  # removed, and then needed by an addition
        self.tidied = set()
        # Giving another branch's new key a value, unseen by any tool, looks just like adding that key too.
        self.shared_keys = set()
        self.doubted = set()  # values whose writer was told that the one it replaced is back

    def wrote(self, intent):
        copy, dialect = intent.copy, self.dialect
        self.places = dialect.places(intent.text) | self.places
        for found in MARKER.finditer(copy + intent.text):
            at = found.start() - len(copy)
            text, at = (intent.text, at) if at >= 0 else (copy, found.start())
            line = text[text.rfind("\n", 0, at) + 1 : text.find("\n", at)]
            self.parent.setdefault(found[0], set()).update({dialect.owner(text, at), *markers(line)} - {found[0]})
        for marker in intent.added:
            self.author[marker] = intent.session
            self.parent[marker].add(intent.within)
            self.added_to[marker] = intent.within
            self.stood_for[marker] = intent.removed
        if f'"{intent.within}":' in intent.text:
            self.shared_keys.add(intent.within)
        self.removed_by[intent.session] |= intent.removed

    def may_remove(self, sessions):
        """What these sessions removed, what that stood for in another branch, and what was part of it."""
        allowed = set().union(*(self.removed_by[session] for session in sessions))
        while True:
            more = {old for marker in allowed for old in self.stood_for.get(marker, ())}
            more |= (
                {marker for marker, parents in self.parent.items() if not allowed.isdisjoint(parents)}
                if allowed
                else set()
            )
            more |= {marker for marker, old in self.stood_for.items() if not allowed.isdisjoint(old)}
            if more <= allowed:
                return allowed
            allowed |= more

    def on(self, branch):
        return [session for session, name in self.branches.items() if name == branch]

    def collides(self, intent, view, tip):
        """Whether a write touches what is not on its branch, or what a peer has changed unseen or not committed."""
        touched = {intent.within, *intent.removed, *intent.block} - {None}
        peers = {marker for marker in view - tip if self.author.get(marker) != intent.session}
        unseen = view - markers(intent.text) - intent.removed
        met = (marker for marker in peers | unseen if marker in touched or not self.parent[marker].isdisjoint(touched))
        return not view >= touched or (bool(intent.removed) and any(met))

    def recorded(self, intent, view, told):
        branch, have = self.branches[intent.session], markers(view)
        if not told and (lost := (intent.added - have) | (intent.removed & have)):
            raise Violation(f"lost silently: {sorted(lost)} of {intent.session}")
        self.present[branch] |= intent.added & have
        self.doubted |= intent.added if intent.removed & have else set()
        self.gone[branch] |= (intent.removed & self.present[branch]) - have

    def check_view(self, branch, view):
        have, sessions = markers(view), self.on(branch)
        if leaked := {
            marker
            for marker in have - modules(view) - self.shared_keys
            if marker in self.author and self.author[marker] not in sessions
        }:
            raise Violation(f"leaked: {sorted(leaked)} into {branch}")
        if (missing := self.present[branch] - have) and (lost := missing - self.may_remove(sessions)):
            raise Violation(f"lost or leaked a deletion: {sorted(lost)} from {branch}")
        # A new name cannot stand without its module, nor a new value without its key, even if the branch removed that.
        needed = {
            self.added_to.get(marker) for marker in have - self.gone[branch] if self.author.get(marker) in sessions
        }
        retyped = self.gone[branch] & needed & (modules(view) | self.shared_keys)
        self.retyped[branch] |= retyped
        if back := (self.gone[branch] & have) - retyped:
            raise Violation(f"resurrected: {sorted(back)} in {branch}")
        rivals = Counter(old for marker in have - self.doubted for old in self.stood_for.get(marker, ()))
        # Two replacements of another branch's line are two additions to this one.
        if twice := [old for old, n in rivals.items() if n > 1 and old in self.present[branch]]:
            raise Violation(f"kept two changes of one value: {twice} in {branch}")
        if self.tidied.isdisjoint(sessions):
            original = (have - self.retyped[branch]).difference(self.author)
            ours, first = ([each for each in MARKER.findall(text) if each in original] for text in (view, self.start))
            if ours != first:
                raise Violation(f"leaked an order: into {branch}")
            if '"setting"' in view:
                raise Violation(f"leaked a format: into {branch}")
        self.check_text(view, branch)

    def check_text(self, text, name):
        if twice := [
            marker for marker, n in Counter(MARKER.findall(text)).items() if n > 1 and marker not in modules(text)
        ]:
            raise Violation(f"repeated: {twice} in {name}")
        if parses(self.dialect.path, text.encode()) is False:
            raise Violation(f"does not parse: {name}")
        if moved := [marker for marker, at in self.dialect.places(text).items() if at != self.places[marker]]:
            raise Violation(f"in the wrong block: {moved} in {name}")
        if not self.dialect.is_well_formed(text):
            raise Violation(f"mixed two blocks: in {name}")

    def check_commit(self, sessions, before, after):
        if leaked := {
            marker
            for marker in markers(after) - markers(before) - modules(after) - self.shared_keys
            if self.author.get(marker) not in sessions
        }:
            raise Violation(f"committed a peer's: {sorted(leaked)} by {sessions}")
        if leaked := markers(before) - markers(after) - self.may_remove(sessions):
            raise Violation(f"committed a peer's deletion: {sorted(leaked)} by {sessions}")
        branch = self.branches[sessions[0]]
        theirs = {marker for marker in self.present[branch] if self.author.get(marker) in sessions}
        if missing := theirs - markers(after) - self.may_remove(self.on(branch)):
            raise Violation(f"left out of the commit: {sorted(missing)} by {sessions}")
        self.check_text(after, "the commit")


class History:
    def __init__(self, seed, log=None):
        self.rng = rng = random.Random(seed)
        self.dialect = DIALECTS[seed % len(DIALECTS)]
        self.edits = self.dialect.edits + (self.dialect.later_edits if seed >= LATER_SEEDS else ())
        numbers = count(1)
        self.fresh = lambda: f"m{next(numbers)}x"
        start = self.dialect.start(self.fresh)
        self.agents = [f"s{n}" for n in range(rng.randint(2, 4))]
        branches = {agent: rng.choice(["main", "a", "b"]) for agent in self.agents}
        self.hooked = {agent for agent in self.agents if rng.random() < 0.35}
        self.checkout = Checkout(self.dialect.path, start, **branches)
        self.oracle = Oracle(self.dialect, start, self.checkout.branches)
        self.copies = {USER: start}
        self.unreported = {}
        self.user_intents, self.user_is_fresh, self.user_was_told = [], False, False
        self.tally = Counter()
        self.log = log or (lambda *_: None)
        self.checked = {}

    def run(self, length=30):
        actions = (
            [self.write] * 12
            + [self.read] * 2
            + [self.commit] * 2
            + [self.release, self.user_writes, self.git_commit, self.writes_in_sandbox]
        )
        for _ in range(length):
            session = self.rng.choice(self.agents)
            (self.report if session in self.unreported else self.rng.choice(actions))(session)
            self.check()
        for session in list(self.unreported):
            self.report(session)
        self.finish()
        return self.tally

    def check(self):
        c = self.checkout
        file = c.file()
        texts = {branch: c.text(file.view(branch)) for branch in c.tips}
        for branch, view in texts.items():
            if self.checked.get(branch) != view:
                self.log(f"view of {branch}", view)
                self.oracle.check_view(branch, view)
        if self.checked.get("") != c.disk:
            self.log("disk", c.disk)
            self.oracle.check_text(c.disk, "the checkout")
        self.checked = {**texts, "": c.disk}

    def read(self, session):
        self.copies[session] = self.checkout.disk
        if session in self.hooked:
            self.checkout.file().saw(session)
        self.log(f"{session} reads")

    def compose(self, session, copy):
        rng, dialect = self.rng, self.dialect
        edit = getattr(dialect, rng.choice(self.edits))(copy, rng, self.fresh)
        if not edit or edit.text == copy:
            return None
        text = edit.text
        for tidying in dialect.tidyings:
            if rng.random() < 0.05 and (tidy := getattr(dialect, tidying)(text, rng, self.fresh)):
                text = tidy.text
                self.oracle.tidied.add(session)
        intent = Intent(
            session,
            copy,
            text,
            markers(text) - markers(copy),
            markers(copy) - markers(text),
            edit.within,
            block_around(copy, edit.text),
        )
        self.oracle.wrote(intent)
        self.log(f"{session} on {self.checkout.branches[session]} writes", text, copy)
        return intent

    def write(self, session):
        c, rng = self.checkout, self.rng
        if session not in c.held:
            c.claim(session, hooks=session in self.hooked)
            self.log(f"{session} claims", c.disk)
            self.copies[session] = c.disk
            if rng.random() < 0.5:
                return
        tool = session in self.hooked and rng.random() < 0.6
        if tool or rng.random() < 0.5:
            self.copies[session] = c.disk
        if not (intent := self.compose(session, self.copies[session])) or intent.text == c.disk:
            return
        if session in self.hooked:
            c.calling(session, True)
            intent.payload = {"written": c.entry(intent.text)} | ({"old": c.on_disk, "exact": True} if tool else {})
        self.copies[session] = intent.text
        c.write(intent.text)
        self.unreported[session] = intent
        if rng.random() < 0.85:
            self.report(session)

    def report(self, session):
        c, intent = self.checkout, self.unreported.pop(session)
        outcome = c.report(session, **intent.payload)
        self.tally["writes"] += 1
        if outcome.candidates:
            self.tally["asked which write"] += 1
            mine = [each for each in outcome.candidates if c.text(each.entry) == intent.text]
            if not mine:
                raise Violation(f"not among the candidates: the write of {session}")
            # Two writers can arrive at one text by different changes, and each candidate is shown as its change.
            mine = [each for each in mine if c.text(each.base) == intent.copy] or mine
            outcome = c.report(session, pick=mine[-1].number)
        c.calling(session, False)
        self.log(f"{session} reports {sorted(intent.payload)}: {outcome.notices} clash={bool(outcome.clash)}")
        if c.text(outcome.written) != intent.text:
            raise Violation(f"took another's write: {session}")
        before, after = markers(c.text(outcome.before)), markers(c.text(outcome.after))
        asked = outcome.clash or "unrecorded" in kinds(outcome)
        self.oracle.recorded(
            intent, c.text(outcome.after), asked or (intent.added <= after and "restored" in kinds(outcome))
        )
        if asked:
            fair = self.oracle.collides(intent, before, markers(c.text(c.tips[c.branches[session]])))
            self.tally["told of a real collision" if fair else "asked needlessly"] += 1
            self.log("asked", "fair" if fair else "NEEDLESS")
        elif kept := intent.removed & after:
            peers = any(self.oracle.author.get(marker, session) != session for marker in kept)
            self.tally["peer's text put back" if peers else "own removal put back"] += 1
            self.log("put back", "fair" if peers else "UNDONE")

    def user_writes(self, _):
        c = self.checkout
        is_fresh = self.rng.random() < 0.7
        if is_fresh:
            self.copies[USER] = c.disk
        if (intent := self.compose(USER, self.copies[USER])) and intent.text != c.disk:
            self.copies[USER], self.user_is_fresh = intent.text, is_fresh
            c.write(intent.text)
            self.user_intents.append(intent)

    def commit(self, session):
        c = self.checkout
        branch, sessions = c.branches[session], [session]
        while needs := c.file().own(sessions, branch).needs:
            self.tally["commit needed a peer"] += 1
            sessions += needs
        if any(name in self.unreported for name in sessions):
            return
        before = c.text(c.tips[branch])
        after = c.commit(*sessions, release=session not in self.hooked)
        self.log(f"{sessions} commit", after, before)
        self.tally["commits"] += 1
        self.oracle.check_commit(sessions, before, after)

    def git_commit(self, _):
        """The user runs `git commit -a`, which takes the editor branch's sessions' edits too."""
        c = self.checkout
        if not self.unreported:
            if not (len(c.ledger.writes) == 1 and self.user_is_fresh):
                self.take()
            before, tip = c.text(c.tips["main"]), c.file().unwoven(c.on_disk)
            self.log("git commit", c.text(tip), before)
            clashes = len(c.clashes)
            c.git(tip=tip)
            if len(c.clashes) > clashes:  # the user committed what a session had removed, and was told
                self.oracle.gone["main"] -= markers(c.text(tip))
            self.oracle.check_view("main", c.text(tip)) if not self.user_intents else None

    def writes_in_sandbox(self, session):
        c = self.checkout
        branch, file = c.branches[session], c.file()
        base = file.view(branch)
        if intent := self.compose(session, c.text(base)):
            outcome = file.record(session, branch, base, c.entry(intent.text))
            c.show(file)
            self.oracle.recorded(intent, c.text(outcome.after), told=False)

    def release(self, session):
        self.log(f"{session} releases")
        self.checkout.release(session)

    def take(self):
        file = self.checkout.file()
        outcome = file.take(USER, "main")
        self.user_was_told |= bool(outcome.clash) or "unrecorded" in kinds(outcome)
        self.checkout.show(file)

    def finish(self):
        c = self.checkout
        for session in self.agents:
            c.release(session)
        self.take()
        if (file := c.file()).missing():  # `tes status` names them, and `tes recover` does this
            file.put_back()
            c.show(file)
        self.log("all release")
        self.check()
        if c.disk != c.view("main"):
            raise Violation("the checkout is not main: at the end")
        added = set().union(*(intent.added for intent in self.user_intents))
        told = c.clashes or self.user_was_told
        if not told and (lost := added - markers(c.disk) - self.oracle.may_remove(self.oracle.on("main"))):
            raise Violation(f"lost the user's: {sorted(lost)}")


def printer():
    import difflib

    last = {}

    def log(what, text=None, before=None):
        print("==", what)
        if text and "\n" in text:
            key = "disk" if "claims" in what else what
            before, last[key] = before or last.get(key) or last.get("view of main", ""), text
            print("".join(list(difflib.unified_diff(before.splitlines(True), text.splitlines(True), n=1))[2:]), end="")
        elif text:
            print(text)

    return log


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", type=int, nargs="?", default=1000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--seed", type=int)
    args = parser.parse_args()
    if args.seed is not None:
        print(History(args.seed, printer()).run())
        return
    tally, failures = Counter(), {}
    for seed in range(args.first, args.first + args.histories):
        history = History(seed)
        try:
            history.run()
        except Exception as error:
            failures.setdefault(
                str(error).partition(":")[0] if isinstance(error, Violation) else repr(error), []
            ).append(seed)
        tally += history.tally
        for doubt in ("asked needlessly", "own removal put back"):
            if history.tally[doubt]:
                failures.setdefault(f"({doubt})", []).append(seed)
    for name, times in tally.most_common():
        print(f"{times:8} {100 * times / tally['writes']:7.2f}% {name}")
    for name, seeds in sorted(failures.items()):
        print(f"{len(seeds):8} histories: {name} {seeds[:12]}")


if __name__ == "__main__":
    main()
