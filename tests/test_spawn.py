import os

import pytest

from tessera import spawn

ENV = {"PATH": os.environ["PATH"]}


def test_large_input_and_output_pass_each_other(tmp_path):
    here, data = os.getcwd(), os.urandom(1 << 20)
    ran = spawn.run(["sh", "-c", "cat; pwd -P >&2; exit 3"], str(tmp_path), ENV, True, data)
    assert ran == (3, data, f"{tmp_path.resolve()}\n".encode())
    assert os.getcwd() == here


def test_a_program_may_ignore_its_input_and_die_of_a_signal():
    assert spawn.run(["sh", "-c", "kill -PIPE $$"], "/", ENV, True, bytes(1 << 20)) == (141, b"", b"")


@pytest.mark.parametrize(("program", "cwd"), [("no-such-program", "/"), ("true", "/no/such/directory")])
def test_a_failed_start_leaves_nothing_open(program, cwd):
    before = os.getcwd(), len(os.listdir("/dev/fd"))
    with pytest.raises(FileNotFoundError):
        spawn.run([program], cwd, ENV, True, b"")
    assert (os.getcwd(), len(os.listdir("/dev/fd"))) == before


def test_the_program_is_looked_up_on_the_path_that_it_is_given(tmp_path):
    (tmp_path / "true").write_text("#!/bin/sh\necho theirs\n")
    (tmp_path / "true").chmod(0o755)
    assert spawn.run(["true"], "/", {"PATH": str(tmp_path)}, True, b"") == (0, b"theirs\n", b"")
    with pytest.raises(FileNotFoundError, match="'sh'"):
        spawn.run(["sh"], "/", {"PATH": str(tmp_path)}, True, b"")
