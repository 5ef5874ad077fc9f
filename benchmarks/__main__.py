"""Runs every benchmark that needs no outside data. Each also runs alone, as `python -m benchmarks.NAME --help` says."""

import subprocess
import sys
import time

NAMES = (
    "commands",
    "radar",
    "landing",
    "whole_job",
    "resident",
    "sandboxes",
    "merge_replay_scale",
    "lockfiles",
    "forge",
    "guarantees",
)

failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}\n", flush=True)
    start = time.monotonic()
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
    print(f"({name} took {time.monotonic() - start:.0f} s)", flush=True)
sys.exit(f"Did not finish: {', '.join(failed)}" if failed else 0)
