"""Finding the text that a whole-file write started from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from tessera.content import Entry
from tessera.reconcile.contents import Contents
from tessera.reconcile.hidden import was_only_removed
from tessera.reconcile.ledger import Version
from tessera.reconcile.model import USER
from tessera.reconcile.nearest import nearest, possibly_older, read_earlier
from tessera.reconcile.readings import Reading
from tessera.reconcile.spans.graft import shared, shared_layout
from tessera.reconcile.spans.text import COMMON_WORDS, Text, text_of
from tessera.reconcile.state import OLDEST_COPY_SECONDS, State


@dataclass
class Start:
    """What a writer started from: `entry`, which is `version`, or that with more of the others' changes."""

    version: Version
    entry: Entry | None
    exact: bool = False  # whatever the write removes, it removes on purpose
    seen: bool = False  # a tool vouches that the writer had this very text
    stale: bool = False  # it has another branch's text from before the writer's last certain version
    candidates: Sequence[Version] = ()  # the versions that the writer could have had


def find_start(state: State, written: Version, candidates: Sequence[Version], branch: str, session: str) -> Start:
    """An agent is believed to have seen only what its write shows. An editor reloads files, so the user sees more."""
    return _Search(state, written, candidates, branch, session).start()


def read(
    contents: Contents, base: Entry | None, written: Entry | None, candidates: Sequence[Version]
) -> Reading | None:
    text, new = contents.text(base), contents.text(written)
    return Reading(text, new, contents.texts(version.entry for version in candidates)) if text and new else None


class _Search:
    def __init__(
        self, state: State, written: Version, candidates: Sequence[Version], branch: str, session: str
    ) -> None:
        self._state, self._contents, self._branch, self._session = state, state.contents, branch, session
        self._written, self._new, self._by_user = written, written.entry, session == USER
        self._candidates = self._usable(candidates) or candidates

    def start(self) -> Start:
        state, ledger, new = self._state, self._state.ledger, self._new
        version = self._nearest()
        version = self._closer(version.entry) or version
        older = possibly_older(self._contents, version, new, self._usable(ledger.between(0, version.number)))
        if version is self._candidates[0] and not self._by_user:
            own = max((v.number for v in ledger.versions if v.author == self._session), default=0)
            recent = max(own, ledger.on_disk_at(state.world.now() - OLDEST_COPY_SECONDS))
            version = read_earlier(state, version, new, [v for v in older if v.number >= recent])
        entry = self._grown(version)
        if entry != version.entry and (better := self._closer(entry)):
            version, entry = better, self._grown(better)
        entry = self._with_shown_layout(self._with_shown_removals(version, entry))
        earlier = _with_old_foreign_text(
            state, entry, new, [v for v in older if v.number < version.number], self._branch
        )
        return Start(version, earlier, stale=earlier != entry, candidates=self._candidates)

    def _usable(self, versions: Sequence[Version]) -> list[Version]:
        return [v for v in versions if not (self._by_user and 0 < v.discarded_by < self._written.number)]

    def _read(self, base: Entry | None) -> Reading | None:
        return read(self._contents, base, self._new, self._candidates)

    def _nearest(self) -> Version:
        """The user is held to the agents' rule once their editor has stopped reloading, or may have."""
        if self._by_user:
            version = nearest(self._contents, self._new, self._candidates, strict=False)
            reading = self._read(version.entry)
            if not reading or (version.entry == self._candidates[-1].entry and not reading.may_be_another_removal()):
                return version
        return nearest(self._contents, self._new, self._candidates, strict=True)

    def _closer(self, base: Entry | None) -> Version | None:
        texts = reading.closer() if (reading := self._read(base)) else []
        better = [version for version in self._candidates if texts and self._contents.text(version.entry) in texts]
        return nearest(self._contents, self._new, better, strict=True) if better else None

    def _grown(self, version: Version) -> Entry | None:
        """The version with what the write has of later ones, and of earlier ones whose text has gone since."""
        contents = self._contents
        text, new = contents.text(version.entry), contents.text(self._new)
        typed = new.words - text.words - COMMON_WORDS if text and new else frozenset()
        others = [
            v
            for v in self._candidates
            if v.number > version.number or ((other := contents.text(v.entry)) and not typed.isdisjoint(other.words))
        ]
        view = self._state.view(self._branch)
        return _with_shown_changes(contents, version.entry, self._new, others, view, self._by_user)

    def _with_shown_removals(self, version: Version, base: Entry | None) -> Entry | None:
        newer = self._contents.texts(v.entry for v in self._candidates if v.number > version.number)
        reading = self._read(base) if len(self._candidates) > 1 else None
        if reading and (gone := reading.maybe_never_had(newer, partial(was_only_removed, self._state))):
            return self._contents.with_content(base, reading.text.without(gone))
        return base

    def _with_shown_layout(self, base: Entry | None) -> Entry | None:
        if (reading := self._read(base)) and (other := reading.tidied_alike()):
            content = shared_layout(reading.text, other, reading.new)
            if self._contents.is_sound(content, reading.text, other):
                return self._contents.with_content(base, content)
        return base


def _with_shown_changes(
    contents: Contents,
    base: Entry | None,
    written: Entry | None,
    others: Sequence[Version],
    view: Entry | None,
    trusted: bool,
) -> Entry | None:
    """`base` with those changes of the other versions that the write has too: it did not make them."""
    new, text = contents.text(written), contents.text(base)
    if not new or not text:
        return base
    added, removed = new.key_set - text.key_set, text.key_set - new.key_set
    words = new.words - text.words - COMMON_WORDS
    tried = set()
    texts = [other for version in reversed(others) if (other := contents.text(version.entry)) and other is not text]
    for other in sorted(texts, key=lambda other: len(other.key_set ^ new.key_set)):
        signs = (added & other.key_set, removed - other.key_set, words & other.words)
        likeness = (*signs, (text.words - other.words) & new.words) if any(signs) else None
        if likeness and likeness not in tried:
            tried.add(likeness)
            graft = partial(shared, text, other, new, contents.text(view), trusted)
            content = graft()
            # Half of a new layout may not parse, such as a list that is wrapped but not in brackets.
            mixed = not (text.line_set | other.line_set).issuperset(text_of(content, text.grammar).lines)
            if mixed and not contents.is_sound(content, text, other):
                content = graft(layout=False)
                if not contents.is_sound(content, text, other):
                    content = min(text, other, key=lambda each: len(each.key_set ^ new.key_set)).content
            if _is_garbled(text_of(content, text.grammar), text, other, new):
                continue
            base = contents.with_content(base, content)
            if (grown := contents.text(base)) and grown is not text:
                text = grown
                added, removed = new.key_set - text.key_set, text.key_set - new.key_set
                words = new.words - text.words - COMMON_WORDS
    return base


def _is_garbled(grown: Text, text: Text, other: Text, new: Text) -> bool:
    """Whether part of a new order gave lines that no version has."""
    return grown.words == text.words and bool(grown.key_set - text.key_set - other.key_set - new.key_set)


def _with_old_foreign_text(
    state: State, base: Entry | None, written: Entry | None, older: list[Version], branch: str
) -> Entry | None:
    """The writer's copy may be older than we were told, and hold text that has since left the checkout."""
    contents = state.contents
    text, new = contents.text(base), contents.text(written)
    if not text or not new:
        return base
    added, removed = new.key_set - text.key_set, text.key_set - new.key_set
    words = new.words - text.words - COMMON_WORDS
    fork = contents.text_or_empty(state.world.fork(branch)) if older and branch != state.ledger.editor else None
    for version in older:
        if not (other := contents.text(version.entry)):
            continue
        behind = state.ledger.view_behind(version, branch)
        own = contents.text(behind)
        if not own:
            continue
        # A version that does not show this branch's own changes is no other session's work.
        start = fork or own
        if (
            (added & other.key_set) - own.key_set - start.key_set
            or (removed - other.key_set) & own.key_set & start.key_set
            or (words & other.words) - own.words - start.words
        ):
            rewoven = contents.text(contents.combine(behind, base, version.entry).entry)
            if rewoven and (grown := shared(text, rewoven, new)) != text.content:
                return contents.with_content(base, grown)
    return base
