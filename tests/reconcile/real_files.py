"""Sessions make small edits close together in a real file. Every view, commit and checkout must be right to the byte.

Real files repeat lines, and have comments, prose and long statements, which the files of `histories` lack.
`python -m tests.reconcile.real_files 1000 DIR...` plays on files under the directories; `--seed N` prints one history.
"""

import argparse
import difflib
import random
import re
import textwrap
from collections import Counter, defaultdict
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from tessera.merge import parses
from tests.reconcile.checkout import Checkout, kinds

BRANCHES = {"ann": "a", "bob": "b", "cy": "main", "di": "a"}
SUFFIXES = (".py", ".js", ".ts", ".java", ".go", ".rs", ".md", ".xml", ".json", ".yml", ".css")
WORD = re.compile(r"\b[A-Za-z_]\w{3,}")
WRAPPERS = {".py": ("if NAME:\n", "")} | dict.fromkeys((".js", ".ts", ".java", ".go", ".rs"), ("if (NAME) {\n", "}\n"))
RIGHT = ("right", "in another order, where either will do", "asked", "not woven")


class Edit(NamedTuple):
    """Characters `start` to `end` of the original become `text`."""

    start: int
    end: int
    text: str
    session: str


class Ended(Exception):
    pass


def indent(line):
    return len(line) - len(line.lstrip())


class Play:
    def __init__(self, name, text, seed, log=None):
        self.rng, self.log = random.Random(seed), log or (lambda *_: None)
        self.path, self.lines = name, text.splitlines(keepends=True)
        self.original, self.offsets = text, list(accumulate(map(len, self.lines), initial=0))
        self.checkout = Checkout(name, text, **BRANCHES)
        self.edits = []
        self.copies = {session: [] for session in BRANCHES}
        times = Counter(self.lines)
        unique = [n for n, line in enumerate(self.lines) if times[line] == 1 and WORD.search(line)]
        centre = self.rng.randrange(len(unique) + 1)
        self.places = unique[max(0, centre - 12) : centre + 12]

    def text(self, edits):
        text = self.original
        for edit in sorted(edits, reverse=True):
            text = text[: edit.start] + edit.text + text[edit.end :]
        return text

    def by(self, *sessions):
        return [edit for edit in self.edits if edit.session in sessions]

    def end_of_block(self, start):
        lines, end = self.lines, start + 1
        for n in range(end, len(lines)):
            if lines[n].strip() and indent(lines[n]) <= indent(lines[start]):
                return n + 1 if end > start + 1 and lines[n].lstrip().startswith(("}", ")", "]", "</")) else end
            end = n + 1 if lines[n].strip() else end
        return end

    def options(self, first):
        """Each possible edit at a line, as where it starts and ends, and its text."""
        rng, line, last = self.rng, self.lines[first], self.end_of_block(first)
        start, end = self.offsets[first], self.offsets[last]
        # A name that the file has already tells less about who wrote it.
        name = rng.choice(WORD.findall(self.original)) if rng.random() < 0.3 else f"new{len(self.edits)}q"
        word = rng.choice(list(WORD.finditer(line)))
        block = self.original[start:end]
        twin = block[: word.start()] + name + block[word.end() :]
        blank = "\n" * (first > 0 and not self.lines[first - 1].strip())
        yield start - len(blank), end, ""
        if twin != block:
            yield start, end, block + blank + twin
            yield start, end, twin + blank + block
            yield start + word.start(), start + word.end(), name
        for item in list(re.finditer(r"(?<=[(\[{, ])\w+, ", line))[:1]:
            yield start + item.start(), start + item.end(), ""
            yield start + item.start(), start + item.end(), f"{item[0]}{name}, "
        if wrapper := WRAPPERS.get(Path(self.path).suffix):
            margin = line[: indent(line)]
            opening, closing = (textwrap.indent(part.replace("NAME", name), margin) for part in wrapper)
            yield start, end, opening + textwrap.indent(block, margin[:1].replace(" ", "    ") or "    ") + closing
        following = next((n for n in range(last, len(self.lines)) if self.lines[n].strip()), None)
        if following and indent(self.lines[following]) == indent(line) and WORD.search(self.lines[following]):
            middle, stop = self.offsets[following], self.offsets[self.end_of_block(following)]
            yield start, stop, self.original[middle:stop] + self.original[end:middle] + block

    def invent(self, session):
        edit = Edit(*self.rng.choice(list(self.options(self.rng.choice(self.places)))), session)
        is_apart = all(other.end <= edit.start or edit.end <= other.start for other in self.edits)
        texts = (self.text([*edits, edit]) for edits in (self.edits, self.by(session), self.copies[session]))
        return edit if is_apart and all(parses(self.path, text.encode()) is not False for text in texts) else None

    def write(self, session):
        c = self.checkout
        if self.rng.random() < 0.6:
            self.copies[session] = list(self.edits)
        copy, before = self.text(self.copies[session]), c.on_disk
        uses_tool = copy == c.disk and self.rng.random() < 0.5
        for _ in range(self.rng.choice([1, 1, 2, 3])):
            if edit := self.invent(session):
                self.edits.append(edit)
                self.copies[session].append(edit)
        if (text := self.text(self.copies[session])) == copy:
            return
        c.write(text.encode())
        outcome = c.report(session, **({"written": c.on_disk, "old": before, "exact": True} if uses_tool else {}))
        self.log(f"{session} writes {'with a tool ' * uses_tool}{outcome.notices}", copy, text)
        if outcome.clash or outcome.candidates or "unrecorded" in kinds(outcome):
            raise Ended("asked")

    def check(self, what, found, edits):
        wanted = self.text(edits)
        if found in (wanted, wanted.lstrip("\n")):
            return
        self.log(f"{what} differs", wanted, found)
        a, b = ([line for line in text.splitlines() if line.strip()] for text in (found, wanted))
        if a == b:
            raise Ended("other blank lines")
        between = [self.original[x.end : y.start] for x, y in pairwise(sorted(self.edits))]
        if sorted(a) == sorted(b) and not all(map(str.strip, between)):
            raise Ended(RIGHT[1])
        if what == "checkout" and self.checkout.file().unwoven_branches():
            raise Ended(RIGHT[3])
        raise Ended(f"wrong {what.split()[0]}")

    def run(self):
        c = self.checkout
        c.claim(*BRANCHES)
        try:
            for _ in range(8 if self.places else 0):
                self.write(self.rng.choice(list(BRANCHES)))
                for branch in dict.fromkeys(BRANCHES.values()):
                    sessions = [session for session in BRANCHES if BRANCHES[session] == branch]
                    self.check(f"view of {branch}", c.view(branch), self.by(*sessions))
                self.check("checkout", c.disk, self.edits)
            for session in ("ann", "di"):
                if c.file().own([session], "a").needs:
                    raise Ended("asked")
                self.check(f"commit of {session}", c.own(session), self.by(session))
        except Ended as ended:
            return str(ended)
        return "right"


def files_under(directories):
    """Small ASCII files with LF endings, by their suffix."""
    found = defaultdict(list)
    for path in sorted(path for directory in directories for path in directory.rglob("*") if path.suffix in SUFFIXES):
        content = path.read_bytes() if path.is_file() and 1500 < path.stat().st_size < 9000 else b""
        if content.endswith(b"\n") and content.isascii() and not re.search(rb"[\r\f\v]", content):
            found[path.suffix].append(path)
    return list(found.values())


def show(what, old, new):
    print("==", what)
    print("".join(list(difflib.unified_diff(old.splitlines(True), new.splitlines(True), n=2))[2:]), end="")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", type=int)
    parser.add_argument("directories", type=Path, nargs="+")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--seed", type=int, nargs="*")
    args = parser.parse_args()
    groups, ends = files_under(args.directories), defaultdict(list)
    for seed in args.seed or range(args.first, args.first + args.histories):
        path = random.Random(seed).choice(groups[seed % len(groups)])
        if args.seed:
            print("#", seed, path)
        ends[Play(path.name, path.read_text(), seed, args.seed and show).run()].append(seed)
    for end, seeds in sorted(ends.items(), key=lambda each: -len(each[1])):
        print(f"{len(seeds):8} {end}", seeds[:20] if end not in RIGHT[:2] else "")


if __name__ == "__main__":
    main()
