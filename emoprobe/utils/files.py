"""Atomic writes, locks, and checks on output paths."""

import glob
import hashlib
import json
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from emoprobe.errors import UserError

_JOB_FILE = "job.sha256"


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Write a file or directory under a temporary name, and rename it on success.

    Args:
        path: Final path. An existing file keeps its permissions, and a symbolic link is followed.

    Yields:
        The temporary path.
    """
    path = path.resolve()
    temp_path = path.with_name(f".{path.name}.{secrets.token_hex(4)}.unfinished")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        if path.is_file():
            temp_path.touch(0o600)  # the existing file may be private
        yield temp_path
        if path.exists():
            _copy_permissions(path, temp_path)
        if path.is_dir() and temp_path.is_dir():
            path.rmdir()  # on Windows, a rename does not replace an empty directory
        temp_path.replace(path)
    finally:
        _remove_path(temp_path)


def _copy_permissions(source: Path, target: Path) -> None:
    status = source.stat()
    mode = stat.S_IMODE(status.st_mode)
    if status.st_gid != target.stat().st_gid:
        try:
            os.chown(target, -1, status.st_gid)
        except PermissionError:
            mode &= ~stat.S_IRWXG  # these rights belong to another group
    target.chmod(mode)


@contextmanager
def lock_output(path: Path) -> Iterator[None]:
    """Hold an exclusive lock on an output path. The system releases it if the process dies.

    Args:
        path: Final path. The temporary files of killed writers are deleted.

    Raises:
        UserError: If another job holds the lock.
    """
    from filelock import FileLock, Timeout

    resolved = path.resolve()
    lock_path = resolved.with_name(f".{resolved.name}.lock")
    try:
        lock = FileLock(lock_path).acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"Another job is writing {path}. Wait for it to finish, or choose another output."
        ) from None
    with lock:
        try:
            pattern = f".{glob.escape(resolved.name)}.{'[0-9a-f]' * 8}.unfinished"
            for temp_path in resolved.parent.glob(pattern):
                _remove_path(temp_path)
            yield
        finally:
            with suppress(PermissionError):  # on Windows, filelock deletes it on release
                lock_path.unlink(missing_ok=True)


def _remove_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def require_empty_directory(directory: Path) -> None:
    """Check that an output directory is new or empty.

    Args:
        directory: Output directory.

    Raises:
        UserError: If it is a file or has content.
    """
    if (directory / "config.json").exists():
        raise UserError(f"{directory} already holds a model. Choose another output directory.")
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise UserError(f"{directory} exists and is not an empty directory. Choose another output.")


def require_new_file(path: Path, overwrite: bool) -> None:
    """Check that an output file can be written.

    Args:
        path: Path of the file.
        overwrite: Allow an existing file.

    Raises:
        UserError: If `path` is not a regular file, or exists and `overwrite` is False.
    """
    if path.is_dir():
        raise UserError(f"{path} is a directory. Give the name of a file to write.")
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is not a regular file. Give the name of a file to write.")
    if path.exists() and not overwrite:
        raise UserError(f"{path} exists. Choose another name, or pass --overwrite.")


def get_partial_directory(output: Path) -> Path:
    """Name the directory for the intermediate files of an output.

    Args:
        output: Final path.

    Returns:
        A sibling of `output`.
    """
    return output.with_name(f"{output.name}.partial")


def reserve_directory(directory: Path, job: Any) -> None:
    """Mark a directory with a job's digest, so that no other job resumes from it.

    Args:
        directory: Created if missing.
        job: JSON-serializable description of the job.

    Raises:
        UserError: If the directory has files of a different job.
    """
    digest = hashlib.sha256(json.dumps(job, sort_keys=True, default=str).encode()).hexdigest()
    marker = directory / _JOB_FILE
    directory.mkdir(parents=True, exist_ok=True)
    if marker.exists() and marker.read_text() == digest:
        return
    if any(path.is_file() and path != marker for path in directory.rglob("*")):
        raise UserError(
            f"{directory} has files from a run with other data or settings. "
            "Repeat that command to finish it, or delete the directory to start again."
        )
    marker.write_text(digest)


def compute_file_digest(path: Path) -> str:
    """Hash a file's content.

    Args:
        path: Path of the file.

    Returns:
        A SHA-256 hex digest.
    """
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
