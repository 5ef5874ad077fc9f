"""The weave filter in git's long-running protocol, so that Python starts once for all the files of a git command."""

import os
import sys

from tessera import client

_LARGEST_PACKET = 65516


def main() -> None:
    _receive()
    _send([b"git-filter-server\n", b"version=2\n"])
    _receive()
    _send([b"capability=clean\n", b"capability=smudge\n"])
    while header := _receive():
        fields = dict(os.fsdecode(line).removesuffix("\n").partition("=")[::2] for line in header)
        status, content = 0, b"".join(_receive())
        if fields["command"] == "clean" and not os.environ.get("TES_UNFILTERED"):
            status, content, said = client.request(["hook", "clean", "--", fields["pathname"], "raw"], content)
            os.write(2, said)
        _send([b"status=error\n" if status else b"status=success\n"])
        if not status:
            _send([content[at : at + _LARGEST_PACKET] for at in range(0, len(content), _LARGEST_PACKET)])
            _send([])
    os._exit(0)


def _receive() -> list[bytes]:
    packets = []
    while size := int(sys.stdin.buffer.read(4) or b"0", 16):
        packets.append(sys.stdin.buffer.read(size - 4))
    return packets


def _send(packets: list[bytes]) -> None:
    sys.stdout.buffer.write(b"".join(b"%04x%s" % (len(packet) + 4, packet) for packet in packets) + b"0000")
    sys.stdout.buffer.flush()
