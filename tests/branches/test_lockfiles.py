"""Lockfiles that do not record the project's own dependencies are checked against its package.json."""

import json

import pytest

from benchmarks.lockfile_samples import lockfile
from tessera.merge import merge_file
from tessera.merge.lockfiles import NEEDS_MANIFESTS
from tests.branches.histories import commit_on

REGISTRY = {name: ("1.0.0", []) for name in ("leaf", "kit", "solo", "tiny")} | {"alpha": ("1.0.0", ["leaf"])}
both_formats = pytest.mark.parametrize("path", ["yarn.lock", "package-lock.json"])


def lock(path, wanted):
    if path == "yarn.lock":
        return lockfile("yarn", REGISTRY, wanted.split()).decode()
    packages = json.loads(lockfile("npm", REGISTRY, wanted.split()))["packages"]
    entries = {
        location.removeprefix("node_modules/"): {key.replace("dependencies", "requires"): entry[key] for key in entry}
        for location, entry in packages.items()
        if location
    }
    return json.dumps({"lockfileVersion": 1, "requires": True, "dependencies": entries}, indent=2) + "\n"


def manifest(wanted):
    return json.dumps({"dependencies": dict.fromkeys(sorted(wanted.split()), "^1.0.0")}, indent=2) + "\n"


def branched(make_project, *sides):
    project = make_project(sides[0])
    commit_on(project, "a", sides[1])
    commit_on(project, "b", sides[2])
    return project


def files(path, wanted):
    return {path: lock(path, wanted), "package.json": manifest(wanted)}


@both_formats
@pytest.mark.parametrize(
    ("order", "also"), [("ab", ""), ("ba", ""), ("ab", "tiny"), ("ba", "kit")], ids=["a b", "b a", "far", "near"]
)
def test_new_direct_use_of_a_package_whose_last_user_went_conflicts(make_project, path, order, also):
    sides = (files(path, wanted) for wanted in ("alpha solo", "solo", f"alpha leaf solo {also}"))
    (conflict,) = branched(make_project, *sides).json("merge", *order, code=1)["conflicts"]
    assert conflict["path"] == path
    assert conflict["where"] == "one side removed leaf@^1.0.0 and the other began to use it"


def test_new_use_in_another_workspace_conflicts(make_project):
    user = {"apps/web/package.json": manifest("alpha")}
    project = branched(make_project, files("yarn.lock", "alpha solo"), files("yarn.lock", "solo"), user)
    assert [each["path"] for each in project.json("merge", "a", "b", code=1)["conflicts"]] == ["yarn.lock"]


@both_formats
def test_removal_beside_an_addition_merges_only_with_the_manifests(make_project, path):
    sides = [files(path, wanted) for wanted in ("alpha solo", "solo", "alpha kit solo")]
    assert not merge_file(path, *(side[path].encode() for side in sides)).clean
    project = branched(make_project, *sides)
    project.tes("merge", "a", "b")
    assert project.committed("main", path) == lock(path, "kit solo")


@both_formats
def test_without_the_manifests_a_removal_conflicts_even_where_the_lines_merge(path):
    texts = [lock(path, wanted).encode() for wanted in ("alpha solo", "solo", "alpha leaf solo tiny")]
    assert merge_file(path, *texts, structural=False).clean
    assert merge_file(path, *texts).note == NEEDS_MANIFESTS


def test_npm_removal_of_what_no_package_requires_needs_no_manifest():
    texts = [lock("package-lock.json", wanted).encode() for wanted in ("kit solo", "solo", "kit solo tiny")]
    assert merge_file("package-lock.json", *texts).content.decode() == lock("package-lock.json", "solo tiny")
