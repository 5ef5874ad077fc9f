"""Random histories through the installed command, judged by the same model as the reconciler's own."""

import json
import random
from itertools import count

import pytest

from tessera.reconcile import USER
from tests.reconcile.dialects import DIALECTS, markers
from tests.reconcile.histories import Intent, Oracle


class Play:
    def __init__(self, make_project, seed):
        self.rng = rng = random.Random(seed)
        self.dialect = DIALECTS[seed % len(DIALECTS)]
        self.path = self.dialect.path
        numbers = count(1)
        self.fresh = lambda: f"m{next(numbers)}x"
        start = self.dialect.start(self.fresh)
        self.project = make_project({self.path: start})
        for branch in ("a", "b"):
            self.project.git("branch", branch)
        self.agents = {name: self.project.agent(name, rng.choice(["main", "a", "b"])) for name in ("s0", "s1", "s2")}
        branches = {name: agent.branch for name, agent in self.agents.items()} | {USER: "main"}
        self.oracle = Oracle(self.dialect, start, branches)
        self.copies, self.holding, self.unreported, self.users = {}, set(), {}, []

    def run(self, length):
        actions = [self.write] * 8 + [self.commit, self.commit, self.release, self.user_writes]
        for _ in range(length):
            name = self.rng.choice(list(self.agents))
            (self.report if name in self.unreported else self.rng.choice(actions))(name)
            self.oracle.check_text(self.project.read(self.path), "the checkout")
        for name in list(self.unreported):
            self.report(name)
        for name in self.agents:
            self.release(name)
        for branch in self.oracle.present:
            self.oracle.check_view(branch, self.view(branch))
        if not self.project.json("conflicts", code=None)["conflicts"]:
            gone = self.oracle.may_remove(self.oracle.on("main"))
            assert all(intent.added - gone <= markers(self.project.read(self.path)) for intent in self.users)

    def view(self, branch):
        return self.project.tes("show", "-b", branch, self.path).stdout

    def put(self, name, copy):
        edit = getattr(self.dialect, self.rng.choice(self.dialect.edits))(copy, self.rng, self.fresh)
        if not edit or edit.text in (copy, self.project.read(self.path)):
            return None
        intent = Intent(
            name,
            copy,
            edit.text,
            markers(edit.text) - markers(copy),
            markers(copy) - markers(edit.text),
            edit.within,
            set(),
        )
        self.oracle.wrote(intent)
        self.project.write(self.path, edit.text)
        self.project.tes("status")  # every command saves what is on disk, as the watcher would within moments
        return intent

    def write(self, name):
        if name not in self.holding:
            self.agents[name].claim(self.path)
            self.holding.add(name)
            self.copies.pop(name, None)
        if name not in self.copies or self.rng.random() < 0.5:
            self.copies[name] = self.project.read(self.path)
        if intent := self.put(name, self.copies[name]):
            self.copies[name], self.unreported[name] = intent.text, intent
            if self.rng.random() < 0.8:
                self.report(name)

    def report(self, name):
        agent, intent = self.agents[name], self.unreported.pop(name)
        report = agent.json("hook", "post-tool", "--path", self.path, code=None)
        if candidates := report["files"][0]["candidates"]:
            oid = self.project.git("hash-object", "--stdin", input=intent.text)
            number = max(each["number"] for each in candidates if oid in json.dumps(each["entry"]))
            report = agent.json("hook", "post-tool", "--path", self.path, "--pick", str(number), code=None)
        file, view = report["files"][0], self.view(agent.branch)
        kinds = {notice["kind"] for notice in file["notices"]}
        told = file["conflict_with"] or "unrecorded" in kinds or ("restored" in kinds and intent.added <= markers(view))
        if told:
            assert agent.tes("show", self.path, "--at", str(report["operation"])).stdout == intent.text
        self.oracle.recorded(intent, view, told)
        self.oracle.check_view(agent.branch, view)
        if file["conflict_with"]:
            agent.tes("resolve", self.path, "--ours")

    def user_writes(self, _):
        if intent := self.put(USER, self.project.read(self.path)):
            self.users.append(intent)

    def commit(self, name):
        agent = self.agents[name]
        if name not in self.holding or self.may_be_taken_for(name):
            return
        before = self.project.committed(agent.branch, self.path)
        if agent.commit(code=None).returncode == 0:
            self.oracle.check_commit([name], before, self.project.committed(agent.branch, self.path))
            self.holding.remove(name)

    def release(self, name):
        if name in self.holding and not self.may_be_taken_for(name):
            self.agents[name].tes("release")
            self.holding.remove(name)

    def may_be_taken_for(self, name):
        """The first write after a lone session's claim counts as its own, so the user's must not come in between."""
        return bool(self.users) and not any(author == name for author in self.oracle.author.values())


@pytest.mark.parametrize("seed", range(5))
def test_random_histories_leak_nothing_and_lose_nothing_silently(make_project, seed):
    Play(make_project, seed).run(12)


@pytest.mark.stress
@pytest.mark.parametrize("seed", range(5, 13))
def test_longer_random_histories(make_project, seed):
    Play(make_project, seed).run(30)


@pytest.mark.parametrize("command", ["checkout feat --", "restore --source feat"])
def test_another_branchs_version_becomes_the_users_only_by_request(make_project, command):
    project = make_project({"a.txt": "one\n"})
    ann = project.agent("ann", "feat")
    ann.claim("a.txt")
    ann.write("a.txt", "one\nfeat\n")
    ann.commit()
    project.git(*command.split(), "a.txt")
    project.agent("bob", "main").claim("a.txt")
    if command.startswith("restore"):  # it stages nothing, like saving an old buffer
        assert project.tes("show", "-b", "main", "a.txt").stdout == "one\n"
        project.tes("resolve", "a.txt", "--theirs")
    assert project.tes("show", "-b", "main", "a.txt").stdout == project.read("a.txt") == "one\nfeat\n"
