import os
import random

from inspector.web.server import _Body


def test_a_large_body_reads_back_whole_and_is_not_readable_on_disk():
    dice, body = random.Random(1), _Body(1000)
    pieces = [b"my prompt " * dice.randrange(1, 300) + b"!" * dice.randrange(16) for _ in range(30)]
    for piece in pieces:
        body.append(piece)
    sent, file = b"".join(pieces), body.getfile()
    on_disk = os.pread(file._file.fileno(), len(sent), 0)
    assert (len(on_disk), b"prompt" in on_disk) == (len(sent), False)
    assert file.read(7) + file.readline(20) + file.read() == sent
    body.close()
