"""What the workspace gives the reconciler, and what it gets back."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, NamedTuple, Protocol

from tessera.content import Blobs, Entry
from tessera.merge import MergeResult

USER = "user"

# One author of a commit, and the file with the edits of that author and those listed earlier.
Share = tuple[str, Entry | None]


class Unknown(Enum):
    """A version that nobody named. `None` would say that the path was absent."""

    UNKNOWN = "unknown"


UNKNOWN = Unknown.UNKNOWN


@dataclass(frozen=True)
class Holder:
    session: str
    branch: str
    since: float  # when it began to hold this file
    active: float  # when it last claimed or reported it
    hooks: bool  # it reports through native hooks
    calling: bool  # it is in the middle of a tool call


class World(Protocol):
    """What the workspace knows about one path."""

    @property
    def blobs(self) -> Blobs: ...

    @property
    def editor(self) -> str: ...

    def now(self) -> float: ...

    def tip(self, branch: str) -> Entry | None: ...

    def fork(self, branch: str) -> Entry | None:
        """The path at the merge base of `branch` and the editor branch."""

    def staged(self) -> Entry | None:
        """What git's index has. This may be slow."""

    def holders(self) -> list[Holder]:
        """The live sessions that hold the path; never the user."""

    def merge(
        self, base: bytes, left: bytes, right: bytes, favor: Literal["left", "right"] | None = None
    ) -> MergeResult: ...


@dataclass
class Notice:
    """Something the writer must be told.

    - `restored`: the write lacked `text`, which is still in the file.
    - `merged`: the write was combined with changes that `sessions` had made meanwhile.
    - `unrecorded`: the change at `text` lies inside another branch's text, and is only saved.
    - `unstaged_left`: the file has other changes that are not this session's.
    """

    kind: Literal["restored", "merged", "unrecorded", "unstaged_left"]
    sessions: list[str] = field(default_factory=list)
    text: str = ""


@dataclass
class Candidate:
    number: int
    entry: Entry | None
    base: Entry | None
    at: float


@dataclass
class Clash:
    """Edits to one branch that collide. The view is `ours`; `theirs` has the session's text in the colliding places."""

    branch: str
    session: str
    peers: list[str]
    base: Entry | None
    ours: Entry | None
    theirs: Entry | None


@dataclass
class Outcome:
    before: Entry | None  # the branch's view
    after: Entry | None
    written: Entry | None = None  # the write that was consumed; it stays saved
    notices: list[Notice] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)  # nothing was recorded: the caller must pick one
    clash: Clash | None = None


class Unreported(NamedTuple):
    """A saved write, and the sessions that could have made it. "" among them stands for someone unknown."""

    number: int
    at: float
    suspects: set[str]
    reset: bool  # it only returns the file to the tip, as `git checkout` does


class Own(NamedTuple):
    """The tip plus some sessions' edits, and the other sessions that these cannot stand without."""

    entry: Entry | None
    needs: list[str]


class Foreign(NamedTuple):
    """Lines `start` to `end` of the checkout's file (from 1, inclusive), which are `branch`'s; "" if unreported."""

    start: int
    end: int
    branch: str
