"""Catching up with plain git: tips that moved, and a checkout that changed its branch."""

from tessera.content import Entry
from tessera.reconcile.ledger import Track
from tessera.reconcile.model import USER
from tessera.reconcile.questions import unwoven
from tessera.reconcile.recording import Recording
from tessera.reconcile.spans.graft import shared
from tessera.reconcile.state import State
from tessera.reconcile.weave import Weave
from tessera.reconcile.writes import Writes


def catch_up(state: State) -> None:
    ledger, world = state.ledger, state.world
    if not ledger.editor:
        ledger.editor = world.editor
        first = ledger.versions[0].entry
        ledger.tracks[ledger.editor] = Track(first, past=[(0, first)])
    tip = world.tip(world.editor)
    if world.editor != ledger.editor or tip != ledger.tracks[ledger.editor].tip:
        _follow_checkout(state, tip)
        state.steps(ledger.editor)
    for branch, track in list(ledger.tracks.items()):
        if track.steps:
            state.steps(branch)


def _follow_checkout(state: State, tip: Entry | None) -> None:
    ledger, writes = state.ledger, Writes(state)
    left = state.steps_as_left(ledger.editor)
    if state.disk.entry == tip:
        # Git wrote the file before it moved the branch, or committed all of it.
        # If the text is one that we put there, git has taken nothing off the disk, so no edit is to stay hidden.
        untouched = state.world.editor == ledger.editor and ledger.live_writes() and not state.disk.parent
        _discard_for(state, tip)
        ledger.editor = state.world.editor
        if not untouched and Weave(state).entry() != tip:
            writes.reset(None)
        return
    with state.held_still(ledger.editor):
        if state.world.editor == ledger.editor and ledger.live_writes() and unwoven(state, state.disk.entry) == tip:
            for write in ledger.live_writes():  # `git commit -a` took these too
                write.suspects.clear()
        writes.settle()
    state.clashes_before_move = len(state.clashes)
    if state.world.editor == ledger.editor:
        state.left_behind = [left.track.view]
        return
    old_tip, edited = left.track.tip, left.own([USER]).entry
    if USER in left.sessions():
        left.drop(USER)
    ledger.editor = state.world.editor
    if edited != old_tip:
        outcome = Recording(state, USER, ledger.editor).change(old_tip, edited)
        state.clashes += [outcome.clash] if outcome.clash else []
    steps = state.steps(ledger.editor)
    others = steps.own([session for session in steps.sessions() if session != USER]).entry
    state.left_behind = [state.contents.combine(tip, others, edited).entry]


def _discard_for(state: State, tip: Entry | None) -> None:
    """Forget the user's edit and the writes that led to the tip, which now stands for them."""
    ledger = state.ledger
    left = state.steps_as_left(ledger.editor)
    committed = state.world.editor == ledger.editor and left.track.view == tip
    if USER in left.sessions() and not committed:
        left.drop(USER)
    if any(write.number == ledger.disk for write in ledger.writes):
        ledger.certain[USER] = ledger.disk
    ledger.writes = [w for w in ledger.writes if w.suspects and ledger.version(w.number).entry != tip]
    for write in ledger.writes:
        write.state = "buried"
    state.disk.views = {state.world.editor: tip}


def meet_disk(state: State, entry: Entry | None) -> None:
    """The first look at the disk after git moved the editor branch tells whether git changed the file too."""
    ledger, contents = state.ledger, state.contents
    if not state.left_behind:
        return
    (view,), state.left_behind = state.left_behind, []
    steps = state.steps(ledger.editor)
    if entry != state.disk.entry:
        # Whoever wrote it, what git changed is not their edit.
        state.clashes[:] = [clash for clash in state.clashes if clash.session != USER or entry != steps.track.tip]
        ledger.disk = ledger.certain[USER] = ledger.add(steps.track.view, state.world.now()).number
        # A stash holds no woven text, so what comes back from one starts from the bare view.
        if (woven := Weave(state).entry()) != steps.track.view:
            ledger.disk = ledger.add(woven, state.world.now()).number
        ledger.shown_from = ledger.woven_from
        return
    # As after `git reset --soft`, or a commit of what was staged: the difference from the new tip is the user's.
    old, new, disk = contents.text(view), contents.text(steps.track.view), contents.text(entry)
    if entry == steps.track.view:
        view = entry
    elif old and new and disk and disk is not old:
        content = shared(old, new, disk)
        view = contents.with_content(view, content) if contents.is_sound(content, old, new) else steps.track.view
    moved = slice(state.clashes_before_move, None)
    state.clashes[moved] = [clash for clash in state.clashes[moved] if clash.branch != ledger.editor]
    steps.append(USER, view)
    writes, woven = Writes(state), Weave(state).entry()
    ledger.writes = [
        write
        for write in ledger.writes
        if contents.combine_once(writes.base(write), woven, writes.version(write).entry) != woven
    ]
