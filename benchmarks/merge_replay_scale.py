"""How the time of a merge grows with the file: both sides add to the same place, and edit at both ends.

python benchmarks/merge_replay_scale.py
"""

import time
from collections.abc import Callable
from typing import NamedTuple

from tessera.merge import merge_file
from tessera.merge.memory import clear_cache


class Shape(NamedTuple):
    path: str
    opening: str
    entry: Callable[[str], str]
    closing: str
    sizes: tuple[int, ...]


SHAPES = {
    "Python module": Shape(
        "a.py", "", lambda n: f"def f{n}(a):\n    b = a + {n!r}\n    return b\n\n\n", "", (4, 40, 400, 4000)
    ),
    "JSON object": Shape(
        "a.json", "{\n", lambda n: f'  "k{n}": {{"v": "{n}"}},\n', '  "z": 0\n}\n', (2000, 20_000, 100_000)
    ),
    "like siblings": Shape(
        "a.vue",
        "<template>\n",
        lambda n: "  <hr />\n" if n.isdigit() else f"  <{n} />\n",
        "</template>\n",
        (2000, 20_000),
    ),
    "plain lines": Shape("a.txt", "", lambda n: f"line {n}\n", "", (10_000, 100_000, 1_000_000)),
}


def main() -> None:
    for name, (path, opening, entry, closing, sizes) in SHAPES.items():
        merge_file(path, b"a\n", b"b\n", b"c\n")
        for size in sizes:
            base = [entry(str(n)) for n in range(size)]
            left, right = ([entry(f"A{side}"), *base, entry(f"Z{side}")] for side in "LR")
            texts = [(opening + "".join(entries) + closing).encode() for entries in (base, left, right)]
            clear_cache()
            start = time.process_time()
            result = merge_file(path, *texts)
            seconds = time.process_time() - start
            lines, verdict = texts[0].count(b"\n"), "clean" if result.clean else "conflict"
            print(
                f"{name:14} {lines:9,} lines {len(texts[0]) / 1e6:6.2f} MB {seconds * 1e3:8.1f} ms",
                verdict,
                result.note,
            )


if __name__ == "__main__":
    main()
