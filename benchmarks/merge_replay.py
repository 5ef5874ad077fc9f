"""Replay real merges through Tessera, git, Mergiraf and Weave, and score each against what people committed.

    python benchmarks/merge_replay.py CASES.jsonl
    python benchmarks/merge_replay.py CLONE [CLONE ...] --limit 100

A case is a JSON object with `path`, `base`, `left`, `right` and `merged`. Peers are run if they are on PATH.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import NamedTuple

from merge_replay_scoring import OUTCOMES, Case, outcome, why_broken

from tessera.merge import is_binary, merge_file
from tessera.merge.memory import clear_cache

# Each merges into the file `left`, and exits 0 if that was clean.
COMMANDS = {
    "git": "git merge-file left base right",
    "mergiraf": "mergiraf merge base left right --path-name {path} --output left",
    "weave": "weave-driver base left right 7 {path}",
    "tes": "tes merge-file base left right --path {path} --output left",
}


class Run(NamedTuple):
    content: bytes | None
    seconds: float
    cpu_seconds: float


def run_tessera(case: Case) -> Run:
    clear_cache()
    start, cpu = time.perf_counter(), time.process_time()
    result = merge_file(case.path, case.base, case.left, case.right)
    return Run(result.content if result.clean else None, time.perf_counter() - start, time.process_time() - cpu)


def run_command(tool: str, case: Case) -> Run:
    def children_cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    command = [word.format(path=case.path) for word in COMMANDS[tool].split()]
    with tempfile.TemporaryDirectory() as scratch:
        for side in ("base", "left", "right"):
            Path(scratch, side).write_bytes(getattr(case, side))
        env = {"PATH": os.environ["PATH"], "HOME": scratch}
        start, cpu = time.perf_counter(), children_cpu()
        try:
            failed = subprocess.run(command, cwd=scratch, env=env, capture_output=True, timeout=60).returncode
        except subprocess.TimeoutExpired:
            failed = 1
        seconds, cpu = time.perf_counter() - start, children_cpu() - cpu
        return Run(None if failed else Path(scratch, "left").read_bytes(), seconds, cpu)


def cases_in_file(path: Path) -> Iterator[Case]:
    with path.open() as lines:
        for number, row in enumerate(map(json.loads, lines)):
            texts = [row[side].encode() for side in ("base", "left", "right", "merged")]
            language = row.get("language") or PurePath(row["path"]).suffix
            yield with_git_verdict(Case(f"{number} {row.get('repo', '')}", row["path"], language, False, *texts))


def cases_in_history(clone: Path) -> Iterator[Case]:
    """Every text file that both parents of a merge commit changed, newest first."""

    def git(*arguments: str) -> bytes:
        return subprocess.run(["git", "-C", clone, *arguments], capture_output=True).stdout

    seen = set()
    for line in git("rev-list", "--all", "--parents", "--min-parents=2", "--max-parents=2").decode().splitlines():
        merge, left, right = line.split()
        bases = git("merge-base", "--all", left, right).decode().split()
        if len(bases) != 1 or bases[0] in (left, right):
            continue
        ours, theirs = (
            set(git("diff-tree", "-r", "-z", "--name-only", "--diff-filter=M", bases[0], side).split(b"\0")[:-1])
            for side in (left, right)
        )
        for path in map(os.fsdecode, sorted(ours & theirs)):
            texts = tuple(git("cat-file", "blob", f"{commit}:{path}") for commit in (bases[0], left, right, merge))
            if all(texts) and texts[1] != texts[2] and not any(map(is_binary, texts)) and hash(texts) not in seen:
                seen.add(hash(texts))
                yield with_git_verdict(Case(f"{clone} {merge[:10]}", path, PurePath(path).suffix, False, *texts))


def with_git_verdict(case: Case) -> Case:
    return replace(case, git_is_clean=run_command("git", case).content is not None)


def sample(cases: Iterator[Case], limit: int | None) -> Iterator[Case]:
    """Up to `limit` conflicts, and as many clean merges from among them."""
    counts: Counter[bool] = Counter()
    for case in cases:
        counts[case.git_is_clean] += 1
        if limit is None or counts[case.git_is_clean] <= limit:
            yield case
        if counts[False] == limit:
            return


def report(cases: list[Case], runs: dict[str, list[Run]], show: list[str]) -> None:
    conflicts = [index for index, case in enumerate(cases) if not case.git_is_clean]
    print(f"{len(conflicts)} merges on which git conflicts; times in ms (median, total), wall clock then CPU\n")
    print(f"{'':10}", *(f"{name:>9}" for name in (*OUTCOMES, "diff/res", "broken")))
    right: defaultdict[str, Counter[str]] = defaultdict(Counter)
    details = []
    for tool, results in runs.items():
        tally: Counter[str] = Counter()
        for index in conflicts:
            case, content = cases[index], results[index].content
            verdict, fault = outcome(case, content), "" if content is None else why_broken(case, content)
            tally.update([verdict, "broken"] if fault else [verdict])
            right[case.language][tool] += verdict == "right"
            if tool == "tessera" and (fault or verdict in show):
                details.append(f"{verdict} {case.name} {case.path} {fault}")
        share = tally["different"] / max(1, len(conflicts) - tally["conflict"])
        timed = [results[index] for index in conflicts] or [Run(None, 0, 0)]
        times = [[1000 * run.seconds for run in timed], [1000 * run.cpu_seconds for run in timed]]
        timing = "   ".join(f"{statistics.median(column):7.1f} {sum(column):7.0f}" for column in times)
        print(f"{tool:10}", *(f"{tally[name]:9}" for name in OUTCOMES), f"{share:9.1%} {tally['broken']:9}  ", timing)
    print(f"\n{'right':18}", *(f"{tool:>9}" for tool in ("cases", *runs)))
    for language, total in Counter(cases[index].language for index in conflicts).most_common():
        print(f"{language:18} {total:9}", *(f"{right[language][tool]:9}" for tool in runs))
    clean = [index for index, case in enumerate(cases) if case.git_is_clean]
    changed = [index for index in clean if runs["tessera"][index].content != runs["git"][index].content]
    print(f"\n{len(clean) - len(changed)} of {len(clean)} clean merges are byte-identical to git's")
    for case in map(cases.__getitem__, changed):
        regions = merge_file(case.path, case.base, case.left, case.right).conflicts
        details.append(f"unlike git {case.name} {case.path}: {regions[0].where if regions else 'mended'}")
    print(*details, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+", type=Path, help="JSON Lines files, or clones")
    parser.add_argument("--limit", type=int, help="conflicts to take from each source")
    parser.add_argument("--peers", nargs="*", choices=[*COMMANDS][1:], default=["mergiraf", "weave"])
    parser.add_argument(
        "--show", nargs="*", choices=OUTCOMES, default=[], help="list Tessera's cases with these outcomes"
    )
    options = parser.parse_args()
    cases = [
        case
        for source in options.sources
        for case in sample(cases_in_history(source) if source.is_dir() else cases_in_file(source), options.limit)
    ]
    tools = ["git", *(tool for tool in options.peers if shutil.which(COMMANDS[tool].split()[0]))]
    for absent in sorted(set(options.peers) - set(tools)):
        print(f"{absent} is not on PATH", file=sys.stderr)
    # Load the grammars, as a resident process has.
    for path in {case.path for case in cases}:
        merge_file(path, b"a\n", b"b\n", b"c\n")
    runs: dict[str, list[Run]] = {tool: [] for tool in ("tessera", *tools)}
    for case in cases:
        for tool, results in runs.items():
            results.append(run_tessera(case) if tool == "tessera" else run_command(tool, case))
    report(cases, runs, options.show)


if __name__ == "__main__":
    main()
