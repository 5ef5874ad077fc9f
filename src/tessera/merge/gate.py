"""The checks that every merged file passes before it is called clean.

A fault counts only if the merge brought it in: what a side already had is that side's business.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from tessera.merge.changes import Change, Spans
from tessera.merge.excerpts import excerpt, is_worth_cutting
from tessera.merge.items import Item, root_item
from tessera.merge.languages.model import Language, Order
from tessera.merge.lines import BASE, LEFT, RIGHT, Chunk
from tessera.merge.nesting import strayed_line
from tessera.merge.numbers import shared_number
from tessera.merge.ordering import stated_value
from tessera.merge.outside import replaced_name, unimported_name
from tessera.merge.owners import lost_owner
from tessera.merge.references import dangling_name, dangling_variable, unused_name
from tessera.merge.signatures import called_name, calls, misplaced_parameters, parameter_lists, signatures
from tessera.merge.syntax import ExcerptError, Syntax, parse
from tessera.merge.text import mixes_encodings, squeezed

# Shorter statements, such as `i += 1`, may well be added twice for two reasons.
_SUBSTANTIAL = re.compile(rb"\W*+\w++\W++\w++\W++\w")
_LONG_SENTENCE = 10
_MOST_KEPT = 0.75


class Fault(NamedTuple):
    """Why a result cannot stand, and the name, if any, that the changes to blame mention."""

    reason: str
    name: bytes = b""
    is_about_order: bool = False


class Inputs:
    """Base, left and right, each parsed when first needed."""

    def __init__(self, language: Language, texts: list[bytes]) -> None:
        self.language, self.texts = language, texts
        self._parsed: dict[int, Syntax] = {}

    @cached_property
    def made(self) -> list[Change]:
        """What left and right did to the base."""
        return [Change(self.texts[BASE], self.texts[side]) for side in (LEFT, RIGHT)]

    def syntax(self, side: int) -> Syntax:
        if side not in self._parsed:
            self._parsed[side] = parse(self.language, self.texts[side])
        return self._parsed[side]

    def side(self, index: int) -> Syntax:
        """Left for 0, and right for 1."""
        return self.syntax(LEFT + index)


def find_fault(inputs: Inputs, content: bytes, by_lines: list[Chunk] | None = None) -> Fault | None:
    """`by_lines`, the line merge of the inputs, shows where neither side changed anything."""
    if content in inputs.texts[LEFT:]:
        return None
    if mixes_encodings(content) and not any(map(mixes_encodings, inputs.texts[LEFT:])):
        return Fault("the merged file would be partly in UTF-8 and partly not")
    if by_lines and is_worth_cutting(inputs.texts[BASE]) and _is_excerpt_sound(inputs, content, by_lines):
        return None
    merged = parse(inputs.language, content)
    return Fault("the merged file would not parse") if breaks_syntax(inputs, merged) else _fault_in(inputs, merged)


def _is_excerpt_sound(inputs: Inputs, content: bytes, by_lines: list[Chunk]) -> bool:
    *texts, content = excerpt(inputs.language, inputs.texts[BASE], by_lines, content)
    if len(texts[BASE]) > len(inputs.texts[BASE]) * _MOST_KEPT:
        return False
    merged = replace(parse(inputs.language, content), is_excerpt=True)
    errors = _lines_in_error(merged)
    with suppress(ExcerptError):
        if merged.is_valid() and (not errors or errors <= _lines_in_error(inputs.syntax(BASE))):
            return not _fault_in(Inputs(inputs.language, texts), merged)
    return False


def _lines_in_error(syntax: Syntax) -> Counter[bytes]:
    content = syntax.content
    spans = ((content.rfind(b"\n", 0, n.start_byte) + 1, content.find(b"\n", n.end_byte)) for n in syntax.errors())
    return Counter(content[start:end] for start, end in spans)


def _fault_in(inputs: Inputs, merged: Syntax) -> Fault | None:
    changes = [Change(inputs.texts[side], merged.content) for side in (LEFT, RIGHT)]
    mixed = list(_containers(root_item(merged), [change.new for change in changes]))
    if name := _duplicate(inputs, mixed, changes):
        return Fault(f"{_shown(name)} would be there twice", name)
    if pair := shared_number(merged, mixed, changes):
        return Fault(f"{_shown(pair[0])} and {_shown(pair[1])} would have the same number")
    if name := _misplaced(inputs, mixed, changes):
        return Fault(f"{_shown(name)} would be where the language does not allow it", name)
    if line := strayed_line(merged, changes):
        return Fault(f"{_shown(line)} would end up in another block")
    if name := lost_owner(merged, changes, inputs.side):
        return Fault(f"one side removed or moved {_shown(name)} and the other changed it")
    if name := dangling_name(merged, changes, inputs.side) or dangling_variable(merged, changes):
        return Fault(f"one side removed {_shown(name)} and the other uses it", name)
    if name := unused_name(merged, changes, inputs.side):
        return Fault(f"the two sides together removed every use of {_shown(name)}", name)
    if name := unimported_name(merged, changes):
        return Fault(f"one side removed an import that {_shown(name)} may need, and the other uses it", name)
    if name := _changed_call(inputs, merged, changes):
        return Fault(f"a call of {_shown(name)} would no longer match its parameters", name, is_about_order=True)
    return None


def find_doubt(inputs: Inputs, content: bytes) -> Fault | None:
    """What is enough to leave git's conflict standing, but not to make one."""
    merged = cache(lambda: parse(inputs.language, content))
    if inputs.language.functions and (name := replaced_name(merged, inputs.made)):
        return Fault(f"one side replaced {_shown(name)} everywhere and the other uses it anew", name)
    if sentence := _sentence_twice(inputs, merged):
        return Fault(f"{_shown(sentence)} would be there twice", squeezed(sentence))
    return None


def _sentence_twice(inputs: Inputs, parsed: Callable[[], Syntax]) -> bytes | None:
    """Two people do not write the same long sentence: one piece of work reached both sides, in two forms."""
    shared = inputs.made[0].added_lines() & inputs.made[1].added_lines()
    if not (long := sorted(line for line in shared if len(line.split()) >= _LONG_SENTENCE)):
        return None
    merged = parsed()
    counts = [Counter(text.splitlines()) for text in (*inputs.texts, merged.content)]
    for line in long:
        if [lines[line] for lines in counts] == [0, 1, 1, 2]:
            at = merged.content.find(line) + len(line) // 2
            region = merged.region_at(at)
            if any(
                node.type in region.language.comments | region.language.prose for node in region.path_to(at, at + 1)
            ):
                return line.strip()
    return None


def breaks_syntax(inputs: Inputs, merged: Syntax) -> bool:
    if not merged.is_valid() and all(inputs.syntax(side).is_valid() for side in (LEFT, RIGHT)):
        return True
    errors = sum(1 for _ in merged.errors())
    if not errors:
        return False
    base, left, right = (sum(1 for _ in inputs.syntax(side).errors()) for side in (BASE, LEFT, RIGHT))
    return errors > max(left, right, left + right - base)


def lost_or_repeated(inputs: Inputs, content: bytes) -> Fault | None:
    """The result may differ from one side only by words on lines that the other side changed."""
    texts, made = inputs.texts, dict(zip((LEFT, RIGHT), inputs.made, strict=True))
    gone = {side: change.removed_words() for side, change in made.items()}
    new = {side: change.added_words() for side, change in made.items()}
    # Where both made the same change, a diff may not show it whole: one `end` removed and another added cancel out.
    both_added = not made[LEFT].added_lines().isdisjoint(made[RIGHT].added_lines())
    both_removed = not made[LEFT].removed_lines().isdisjoint(made[RIGHT].removed_lines())
    for side, other in ((LEFT, RIGHT), (RIGHT, LEFT)):
        actual = Change(texts[side], content)
        removed, added = actual.removed_words(), actual.added_words()
        for word, lacking in (removed - added - gone[other]).items():
            if not (both_added and lacking <= new[side][word] and word in texts[BASE]):
                return Fault(f"{_shown(word)} would be dropped", word)
        for word, extra in (added - removed).items():
            is_kept = all(new[s][word] == gone[s][word] for s in made)
            only_moved = is_kept and (not both_removed or texts[BASE].count(word) == 1)
            if only_moved or extra > new[other][word] + both_removed * gone[side][word]:
                return Fault(f"{_shown(word)} would be repeated", word)
    return None


def _shown(name: bytes) -> str:
    return f"`{name[:60].decode(errors='replace')}`"


def _containers(root: Item, spans: list[Spans]) -> Iterator[Item]:
    """The items that every one of `spans` reaches into."""
    pending = [root]
    while pending:
        item = pending.pop()
        yield item
        inside = item.children
        for changed in spans:
            inside = [child for child in inside if changed.touch(child.start, child.end + 2)]
        pending += inside


def _duplicate(inputs: Inputs, mixed: list[Item], changes: list[Change]) -> bytes | None:
    repeated = _repeats(mixed)
    for side, change in zip((LEFT, RIGHT), changes, strict=True):
        if repeated:
            known = _repeats(list(_containers(root_item(inputs.syntax(side)), [change.old])))
            repeated = Counter(
                {name: n for name, n in repeated.items() if n > known[name] and (name[0] or not known[name])}
            )
    for is_defined, name in repeated:
        spelled = name.partition(b"\0")[0]
        if is_defined or spelled not in squeezed(inputs.texts[BASE]):
            return spelled
    return None


def _misplaced(inputs: Inputs, mixed: list[Item], changes: list[Change]) -> bytes | None:
    found = set(_out_of_place(mixed))
    for side, change in zip((LEFT, RIGHT), changes, strict=True):
        if found:
            found.difference_update(_out_of_place(_containers(root_item(inputs.syntax(side)), [change.old])))
    return min(found, default=None)


def _out_of_place(containers: Iterable[Item]) -> Iterator[bytes]:
    """What the grammar accepts and the language does not, such as an import below a declaration in Go."""
    for container in containers:
        if parameters := [item for item in container.children if item.order is Order.PARAMETERS and item.is_named]:
            nodes = [item.node for item in parameters if not item.is_comment]
            last = parameters[0].syntax.language.defaults_go_last
            yield from (squeezed(node.text or b"")[:40] for node in misplaced_parameters(nodes, last))
        latest = None
        for item in container.children:
            if (
                item.order not in (Order.MEMBERS, Order.STATEMENTS, Order.CASCADE)
                or not item.is_named
                or item.is_comment
            ):
                continue
            language = item.syntax.language
            section = language.section(item.node)
            if language.rejects(item.node) or (section is not None and latest is not None and section < latest):
                yield b"".join(item.bare_names[:1]) or squeezed(item.body)[:40]
            elif section is not None:
                latest = section


def _repeats(containers: list[Item]) -> Counter[tuple[bool, bytes]]:
    """How often each name occurs once too often. The flag is False for what may legally repeat."""
    repeats: Counter[tuple[bool, bytes]] = Counter()
    for container in containers:
        seen = Counter(entry for child in container.children if child.order for entry in _entries(child))
        if distinct := container.syntax.language.distinct.get(container.node.type):
            seen.update((0, True, name.strip(b"'\"") + b"\0distinct") for name in distinct(container.node))
        repeats.update({(is_defined, name): n - 1 for (_, is_defined, name), n in seen.items() if n > 1})
    return repeats


def _entries(item: Item) -> Iterator[tuple[int, bool, bytes]]:
    scope, language = item.container.id, item.syntax.language
    if item.names and not item.reassigns:
        yield from ((scope, True, name) for name in set(item.names))
    elif item.is_import or (item.order is Order.CASES and item.key):
        yield scope, True, item.key if item.order is Order.CASES else squeezed(item.text)
    elif item.is_labelled or (item.order is Order.SIBLINGS and item.key):
        yield scope, True, item.key.removeprefix(b"declare ") + b"\0label"
    elif item.order in (Order.STATEMENTS, Order.MEMBERS, Order.SIBLINGS, Order.LIST) and _SUBSTANTIAL.match(item.text):
        yield scope, False, squeezed(item.text)
    if item.is_named and (claim := language.claim(item.node, item.text)):
        yield scope, True, claim + b"\0claimed"
    if item.order is Order.NUMBERED and (value := stated_value(item)):
        yield scope, True, value + b"\0="
    if item.kind in language.reopened:
        owner = b"".join(item.bare_names) or item.key
        for body in (item, *(child for child in item.children if not child.order)):
            for member in body.children:
                yield from ((scope, True, name + owner) for name in member.names if member.order)


def _changed_call(inputs: Inputs, merged: Syntax, changes: list[Change]) -> bytes | None:
    """A function whose parameters changed, and that is now called in a way that neither side meant."""
    suspects: set[bytes] = set()
    for change, other in (changes, changes[::-1]):
        # A line of parameters that replaces nothing is in a new function, unless the list began above it.
        spans = [
            (start, end if old[0] < old[1] else start) for old, (start, end) in zip(change.old, change.new, strict=True)
        ]
        lists = parameter_lists(merged, spans)
        written = other.added_words() if lists else Counter()
        names = ((called_name(merged, node), other.new.touch(*node.byte_range)) for node in lists)
        suspects.update(name for name, both_changed in names if both_changed or name in written)
    return next((name for name in sorted(suspects) if _calls_differ(inputs, merged, name)), None)


def _calls_differ(inputs: Inputs, merged: Syntax, name: bytes) -> bool:
    files = [merged, inputs.syntax(LEFT), inputs.syntax(RIGHT)]
    found = [signatures(syntax, name) for syntax in files]
    if any(len(overloads) != 1 for overloads in found) or found[0] == found[1] == found[2]:
        return False
    now, *before = (list(calls(syntax, name, overloads[0])) for syntax, overloads in zip(files, found, strict=True))
    # Calls that never fitted are calls of something else with the same name.
    if not all(call.fits for side in before for call in side):
        return False
    if not all(call.fits for call in now):
        return True
    meant = {pair for side in before for call in side for pair in call.filled}
    kept = {parameter.name for parameter in found[0][0]} | {b"..."}
    # A value whose parameter is gone was renamed with it.
    values = {value for parameter, value in meant if parameter in kept}
    return any(pair not in meant and pair[1] in values for call in now for pair in call.filled)
