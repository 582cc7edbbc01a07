import io

import pytest

from bregman_seg.io.audio.byte_source import ByteSource
from bregman_seg.io.audio.callbacks import Guard
from tests.io.audio_files import Pipe

CONTENT = bytes(range(100))


@pytest.mark.parametrize("make", [io.BytesIO, lambda content: Pipe(content, step=7)])
def test_a_pipe_can_be_read_out_of_order_like_a_file(make):
    source = ByteSource(make(CONTENT))
    assert source.read(20) == CONTENT[:20]
    assert (source.peek(50, 10), source.peek(5, 3), source.position) == (CONTENT[50:60], CONTENT[5:8], 20)
    source.position = 95
    assert (source.read(10), source.read(10)) == (CONTENT[95:], b"")
    assert (source.count_up_to(40), source.count_up_to(400)) == (40, 100)


def test_positions_count_from_where_a_file_stood():
    file = io.BytesIO(CONTENT)
    file.seek(30)
    source = ByteSource(file)
    assert (source.size, source.peek(0, 2)) == (70, CONTENT[30:32])


def test_a_pipe_forgets_what_is_older_than_its_history():
    source = ByteSource(Pipe(CONTENT, step=10))
    source.history = 10
    source.read(60)
    assert (source.size, source.peek(0, 5), source.peek(50, 5)) == (None, b"", CONTENT[50:55])


def test_a_guard_holds_an_interruption_back_until_its_block_ends():
    def interrupted():
        raise KeyboardInterrupt

    guard = Guard()
    assert guard.wrap(abs, -1)(-3) == 3
    assert guard.wrap(interrupted, -1)() == -1
    assert guard.wrap(abs, -1)(-3) == -1
    with pytest.raises(KeyboardInterrupt), guard:
        pass
