import errno
import os

import pytest
from PIL import Image

import keeneye as ke
from keeneye.viewer.png import write_png

RED = Image.new("RGB", (2, 2), "red")


def test_full_disk_leaves_the_old_picture_and_no_draft(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "a.png"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ke.FileError, match=r"a\.png: no space left"):
        write_png(RED, path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("name", ["file/a.png", "file/deeper/a.png", "folder.png", "x" * 999])
def test_unwritable_place_is_a_file_error(tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "folder.png").mkdir()
    with pytest.raises(ke.FileError, match="cannot write"):
        write_png(RED, tmp_path / name)
    assert len(list(tmp_path.iterdir())) == 2


def test_link_is_written_through(tmp_path):
    (tmp_path / "link.png").symlink_to(tmp_path / "real.png")
    write_png(RED, tmp_path / "link.png")
    with Image.open(tmp_path / "real.png") as image:
        assert image.getpixel((1, 1)) == (255, 0, 0)
