"""A checkout with one file, kept in memory, that drives the reconciler the way the workspace does."""

import hashlib
from dataclasses import replace

from tessera.content import FILE, Entry
from tessera.merge import merge_file
from tessera.reconcile import USER, File, Holder, Ledger


class Blobs(dict):
    def put(self, content):
        oid = hashlib.sha1(content).hexdigest()
        self[oid] = content
        return oid

    def get(self, oid):
        return self[oid]

    def size(self, oid):
        return len(self[oid])


class Checkout:
    """Texts are `str`, bytes, an Entry, or None for an absent file. A session's name maps to its branch."""

    def __init__(self, path, text, **branches):
        self.path, self.blobs, self.editor, self.clock = path, Blobs(), "main", 1000.0
        self.on_disk = self.entry(text)
        self.branches = {USER: "main", **branches}
        self.tips = dict.fromkeys(self.branches.values(), self.on_disk)
        self.forks = dict(self.tips)
        self.index = None
        self.held = {}
        self.clashes = []
        self.ledger = Ledger.start(self.on_disk)

    def now(self):
        self.clock += 0.001
        return self.clock

    def tip(self, branch):
        return self.tips[branch]

    def fork(self, branch):
        return self.forks[branch]

    def staged(self):
        return self.index or self.tips[self.editor]

    def holders(self):
        return list(self.held.values())

    def merge(self, base, left, right, favor=None):
        return merge_file(self.path, base, left, right, favor=favor)

    def entry(self, text, mode=FILE):
        if text is None or isinstance(text, Entry):
            return text
        return Entry(mode, self.blobs.put(text if isinstance(text, bytes) else text.encode("latin-1")))

    def text(self, entry):
        return entry and self.blobs[entry.oid].decode("latin-1")

    def file(self, look=True):
        file = File(self.path, self.ledger, self)
        if look:
            file.observe(self.on_disk)
        self.clashes += file.clashes
        file.clashes.clear()
        return file

    def show(self, file=None):
        file = file or self.file()
        if (wanted := file.render()) != self.on_disk:
            file.showing(wanted)
            self.on_disk = wanted
            file.observe(wanted)
        self.clashes += file.clashes

    @property
    def disk(self):
        return self.text(self.on_disk)

    def view(self, branch):
        return self.text(self.file().view(branch))

    def own(self, *sessions):
        return self.text(self.file().own(sessions, self.branches[sessions[0]]).entry)

    def hold(self, session, hooks=False):
        now = self.now()
        holder = self.held.get(session) or Holder(session, self.branches[session], now, now, hooks, False)
        self.held[session] = replace(holder, active=now)

    def calling(self, session, calling):
        self.held[session] = replace(self.held[session], calling=calling)

    def claim(self, *sessions, hooks=False):
        for session in sessions:
            file = self.file()
            file.settle()
            self.hold(session, hooks)
            self.show(file)
            file.saw(session)

    def release(self, session):
        file = self.file()
        self.held.pop(session, None)
        self.show(file)

    def write(self, text, mode=FILE):
        self.on_disk = self.entry(text, mode)
        self.file()

    def report(self, session, **options):
        file = self.file()
        outcome = file.report(session, self.branches[session], **options)
        if not outcome.candidates:
            self.hold(session)
        self.show(file)
        return outcome

    def edit(self, session, text, **options):
        """Write the whole file and report it."""
        self.write(text)
        return self.report(session, **options)

    def replace(self, session, old, new):
        """Change the file with an edit tool, whose hook says what the file was before and after."""
        before = self.on_disk
        assert old in self.disk
        self.write(self.disk.replace(old, new, 1))
        return self.report(session, written=self.on_disk, old=before, exact=True)

    def commit(self, *sessions, release=True):
        branch = self.branches[sessions[0]]
        file = self.file()
        own = file.own(sessions, branch)
        assert not own.needs
        self.tips[branch] = own.entry
        file.committed(sessions, branch)
        for session in sessions if release else ():
            self.held.pop(session, None)
        self.show(file)
        return self.text(own.entry)

    def git(self, *, tip=..., disk=..., editor=None):
        """Plain git changes the editor branch, its tip or the disk."""
        if editor:
            self.editor = self.branches[USER] = editor
        if tip is not ...:
            self.tips[self.editor] = self.entry(tip)
        if disk is not ...:
            self.on_disk = self.entry(disk)
        self.file()


def kinds(outcome):
    return sorted(notice.kind for notice in outcome.notices)
