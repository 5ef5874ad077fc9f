"""Yarn 1 and npm's format 1 do not record what the project itself asks for; only its package.json does.

A side that starts to use a package which is already locked leaves no trace in them, so the other side's removal of
that package cannot be judged from the lockfiles alone.
"""

import json
from collections.abc import Sequence
from contextlib import suppress

from tessera.merge.lockfiles import npm, yarn
from tessera.merge.lockfiles.keyed import Unreadable
from tessera.merge.lockfiles.npm_entries import Entry, accepts, wants

Request = tuple[str, str, str]  # name, range, kind


def drops_a_package(kind: str, texts: Sequence[str], merged: str) -> bool:
    """Whether `merged` lacks something that the base had and one side may have begun to use."""
    if (now := _offers(kind, merged)) is None:
        return False
    before = _offers(kind, texts[0]) or {}
    base = {key: entry.get("version") for key, entry in before.items()}
    gone = [key for key, version in base.items() if key not in now or now[key].get("version") != version]
    sides = [_offers(kind, text) or {} for text in texts[1:] if gone]
    if kind == "npm" and before in sides:  # only reordered, which is like not touching the file
        return False
    # Format 1 serves one project. What no other package requires, that project asked for already.
    doubted = (key for key in gone if kind == "yarn" or texts[0].count(f'"{key}"') > 1)
    return any(key in side and side[key].get("version") == base[key] for key in doubted for side in sides)


def unmet(kind: str, locks: Sequence[str], manifests: Sequence[Sequence[bytes]]) -> list[str]:
    if (now := _offers(kind, locks[-1])) is None:
        return []
    before = [_offers(kind, lock) or {} for lock in locks[:-1]]
    lost = set()
    for versions in manifests:
        *asked, wanted = map(_requests, versions)
        for request in wanted:
            fits = [_fit(kind, offers, request) for offers, own in zip(before, asked, strict=True) if request in own]
            if _fit(kind, now, request) < min(fits, default=0):
                lost.add("@".join(request[:2]))
    return sorted(lost)


def _offers(kind: str, text: str) -> dict[str, Entry] | None:
    """What a project can use without a change to the lockfile. None for the formats that record each use."""
    with suppress(Unreadable):
        return yarn.offers(text) if kind == "yarn" else npm.offers(text)
    return None


def _fit(kind: str, offers: dict[str, Entry], request: Request) -> int:
    """In how many ways the lockfile meets the request."""
    name, wanted, use = request
    if kind == "yarn":
        return f"{name}@{wanted}" in offers
    entry = offers.get(name)
    return 0 if entry is None else 1 + accepts(wanted, entry) + (use == "dev" or not entry.get("dev"))


def _requests(manifest: bytes) -> set[Request]:
    try:
        found = wants(json.loads(manifest))
    except (ValueError, AttributeError, TypeError, RecursionError):
        return set()
    return {
        (name, wanted, use) for name, (wanted, use) in found.items() if isinstance(wanted, str) and "peer" not in use
    }
