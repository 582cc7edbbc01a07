import os

import pytest

from bregman_seg.io.atomic import atomic_write


def write(path, content=b"new", then=lambda: None, **options):
    with atomic_write(path, **options) as file:
        file.write(content)
        then()


def test_an_interrupted_write_keeps_the_old_file_and_leaves_no_draft(tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    write(path := tmp_path / "a", b"old")
    with pytest.raises(KeyboardInterrupt):
        write(path, then=interrupt, overwrite=True)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    path = tmp_path / "a"
    with pytest.raises(FileExistsError):
        write(path, then=lambda: path.write_bytes(b"theirs"))
    assert path.read_bytes() == b"theirs"


@pytest.mark.skipif(os.name != "posix", reason="needs links and permissions")
def test_replacing_keeps_links_and_permissions(tmp_path):
    write(path := tmp_path / "a", b"old")
    path.chmod(0o600)
    (link := tmp_path / "link").symlink_to(path)
    write(link, overwrite=True)
    assert (link.is_symlink(), path.read_bytes(), path.stat().st_mode & 0o777) == (True, b"new", 0o600)


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(path)
        assert (reader.read(), path.is_fifo()) == (b"new", True)
