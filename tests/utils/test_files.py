import os
from pathlib import Path

import pytest

from emoprobe import UserError
from emoprobe.utils.files import require_new_file, write_atomically


def test_overlapping_writers_do_not_share_temporary_file(tmp_path):
    with write_atomically(tmp_path / "out") as first:
        first.write_text("first")
        with write_atomically(tmp_path / "out") as second:
            second.write_text("second")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


def test_replacement_is_private_until_renamed_and_follows_link(tmp_path):
    (target := tmp_path / "target").touch(0o440)
    (link := tmp_path / "link").symlink_to(target)
    with write_atomically(link) as temp_path:
        temp_path.write_text("new")
        assert temp_path.stat().st_mode & 0o777 == 0o600
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o440)


def test_empty_directory_is_replaced_under_windows_rename_rules(tmp_path, monkeypatch):
    def replace_like_windows(path, target):
        if target.is_dir():
            raise PermissionError(target)
        path.rename(target)

    monkeypatch.setattr(Path, "replace", replace_like_windows)
    (directory := tmp_path / "model").mkdir()
    with write_atomically(directory) as temp_path:
        temp_path.mkdir()
        (temp_path / "config.json").touch()
    assert (directory / "config.json").exists()


def test_special_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UserError, match="not a regular file"):
        require_new_file(tmp_path / "pipe", overwrite=True)
