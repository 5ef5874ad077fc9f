"""Everything that is remembered about one path. Its size does not depend on the length of the history."""

from bisect import insort
from dataclasses import dataclass, field

from tessera.content import Entry
from tessera.reconcile.model import USER

KEPT_VERSIONS = 40
_SPACING = 256  # between version numbers, for writes that are heard of only later


@dataclass
class Step:
    """An uncommitted edit: it leads from the step before it, or the tip, to `after`.

    It has several sessions only where their edits could no longer be kept apart.
    """

    sessions: list[str]
    after: Entry | None


@dataclass
class Track:
    """One branch."""

    tip: Entry | None
    steps: list[Step] = field(default_factory=list)
    # The view as it was from each version on, by the version's number.
    past: list[tuple[int, Entry | None]] = field(default_factory=list)

    @property
    def view(self) -> Entry | None:
        return self.steps[-1].after if self.steps else self.tip


@dataclass
class Version:
    """Something that was on disk, and that a writer may have started from."""

    number: int
    entry: Entry | None
    at: float
    # The branches' views behind it are those of this version: itself if we made it, else the one it grew from.
    root: int
    # For a write that was reported: by whom, and what it is in the text of each branch that has a part in it.
    author: str = ""
    branch: str = ""
    views: dict[str, Entry | None] = field(default_factory=dict)
    parent: int = 0
    # If its start was worked out: the oldest candidate, and the branch's view before and after it was recorded.
    floor: int = 0
    effect: list[Entry | None] = field(default_factory=list)
    discarded_by: int = 0  # the reset that threw away a change of the user's which it shows


@dataclass
class Write:
    """A version that nobody has reported yet."""

    number: int
    over: int  # the version that it overwrote
    # The sessions that could have made it, each with its last certain version at the time. With none, it is the user's.
    suspects: dict[str, int]
    label: int = 0  # what it is called when the caller has to pick
    base: int = 0  # the version that it seems to have started from, once that matters
    start: Entry | None = None  # that version, with what else the write shows of others' changes
    # "reset": it only returns the file to the tip, as `git checkout` does. "buried": a reset came after it.
    state: str = "live"
    # For a reset: the editor branch's view without and with the user's edit, which it discarded.
    discarded: list[Entry | None] = field(default_factory=list)
    user_knew: int = 0  # the user's last certain version before it


@dataclass
class Carrying:
    """A weave, and the same with the changes of some unreported writes."""

    woven: Entry | None
    entry: Entry | None
    labels: list[int]  # negative for one that was taken as a change to the write before it


@dataclass
class Ledger:
    editor: str = ""
    tracks: dict[str, Track] = field(default_factory=dict)
    versions: list[Version] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    labelled: int = 0
    disk: int = 1  # the version on disk
    earlier: int = 0  # the one that is there instead, if putting that one on disk never happened
    certain: dict[str, int] = field(default_factory=dict)
    # The last weave, and a digest of what it was made from.
    woven: Entry | None = None
    woven_from: str = ""
    carrying: Carrying | None = None
    hidden: list[str] = field(default_factory=list)  # branches that it does not show in full
    shown_from: str = ""  # the digest behind the version on disk, while no write has been consumed since
    bare_since: float | None = None  # git took the sessions' edits off the disk then, and nobody has asked for them

    @staticmethod
    def start(entry: Entry | None) -> "Ledger":
        """For a path that the checkout has been showing as `entry`, the editor branch's tip."""
        return Ledger(versions=[Version(1, entry, 0.0, 1)])

    def oids(self) -> set[str]:
        entries = [self.woven, *((self.carrying.woven, self.carrying.entry) if self.carrying else ())]
        for track in self.tracks.values():
            entries += [track.tip, *(step.after for step in track.steps), *(entry for _, entry in track.past)]
        for write in self.writes:
            entries += [write.start, *write.discarded]
        for version in self.versions:
            entries += [version.entry, *version.views.values(), *version.effect]
        return {entry.oid for entry in entries if entry}

    def live_writes(self) -> list[Write]:
        return [write for write in self.writes if write.state == "live"]

    def between(self, first: int, end: int) -> list[Version]:
        return [version for version in self.versions if first <= version.number < end]

    def since(self, floor: int, written: Version) -> list[Version]:
        """The versions from `floor` on that a write may have started from; never none."""
        return self.between(floor, written.number) or self.between(0, written.number)[-1:] or [written]

    def on_disk_at(self, time: float) -> int:
        return next((v.number for v in reversed(self.versions) if v.at <= time), self.versions[0].number)

    def find(self, number: int) -> Version | None:
        return next((version for version in reversed(self.versions) if version.number == number), None)

    def version(self, number: int) -> Version:
        """That version or, if it has been forgotten, the next that has not."""
        return self.find(number) or next((v for v in self.versions if v.number > number), self.versions[-1])

    def add(self, entry: Entry | None, at: float, parent: Version | None = None) -> Version:
        """A new version: a write that started from `parent`, or else one made from the views as they are."""
        number = self.versions[-1].number + _SPACING
        version = Version(number, entry, at, number)
        self.versions.append(version)
        if parent:
            version.root, version.parent = parent.root, parent.number
        else:
            self.stamp(version)
        self._forget()
        return version

    def insert(self, entry: Entry | None, before: Version) -> Version | None:
        """A write that came just before that version; None if there is no room."""
        at = self.versions.index(before)
        previous = self.versions[at - 1]
        if not at or before.number - previous.number < 2:
            return None
        number = before.number - max(1, min(before.number - previous.number, _SPACING) // 8)
        self.versions.insert(at, Version(number, entry, before.at, previous.root, parent=previous.number))
        return self.versions[at]

    def add_write(self, version: Version, over: int, suspects: dict[str, int]) -> Write:
        self.labelled += 1
        write = Write(version.number, over, suspects, self.labelled, user_knew=self.certain.get(USER, 0))
        insort(self.writes, write, key=lambda each: each.number)
        return write

    def stamp(self, version: Version) -> None:
        """The newest version is made of the views as they are now."""
        version.root, version.parent, version.views = version.number, 0, {}
        for track in self.tracks.values():
            if not track.past or track.past[-1][1] != track.view:
                track.past = [*(seen for seen in track.past if seen[0] < version.number), (version.number, track.view)]

    def view_behind(self, version: Version, branch: str) -> Entry | None:
        """What `version` is in the branch's own text."""
        while branch not in version.views and version.parent and (parent := self.find(version.parent)):
            version = parent
        if branch in version.views:
            return version.views[branch]
        track = self.tracks[branch]
        earlier = [entry for number, entry in track.past if number <= version.root]
        return earlier[-1] if earlier else track.past[0][1] if track.past else track.view

    def _forget(self) -> None:
        if len(self.versions) <= KEPT_VERSIONS + len(self.certain) + 3 * len(self.writes) + 8:
            return
        needed = {self.disk, self.earlier, *self.certain.values()}
        for write in self.writes:
            needed.update((write.number, write.over, write.base, *write.suspects.values()))
        kept = [v for v in self.versions[:-KEPT_VERSIONS] if v.number in needed] + self.versions[-KEPT_VERSIONS:]
        numbers = {version.number for version in kept}
        for version in kept:
            while version.parent not in numbers and (parent := self.find(version.parent)):
                version.views, version.root, version.parent = parent.views | version.views, parent.root, parent.parent
        self.versions = kept
        roots = sorted({version.root for version in kept})
        for track in self.tracks.values():
            ends = [number for number, _ in track.past[1:]]
            used = [seen for seen, end in zip(track.past, ends, strict=False) if any(seen[0] <= r < end for r in roots)]
            track.past = used + track.past[-1:]
