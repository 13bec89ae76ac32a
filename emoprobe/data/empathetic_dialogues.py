"""The situations of EmpatheticDialogues (Rashkin et al. 2019), from the official release."""

import logging
import shutil
import tarfile
import urllib.request
from pathlib import Path

from huggingface_hub import cached_assets_path

from emoprobe.data.table import Row, Table
from emoprobe.errors import UserError
from emoprobe.utils.files import compute_file_digest, write_atomically

logger = logging.getLogger(__name__)

NAME = "empathetic-dialogues"
URL = "https://dl.fbaipublicfiles.com/parlai/empatheticdialogues/empatheticdialogues.tar.gz"
SHA256 = "56f234d77b7dd1f005fd365bb17769cfe346c3c84295b69bc069c8ccb83be03d"
TIMEOUT_SECONDS = 60
_MANUAL_DOWNLOAD_HINT = (
    "Download the archive yourself and give its path instead of the corpus name."
)


def download_archive() -> Path:
    """Download the official archive, unless it is cached.

    Returns:
        Path of the verified archive.

    Raises:
        UserError: If the download fails or has the wrong digest.
    """
    archive = cached_assets_path("emoprobe", NAME) / "empatheticdialogues.tar.gz"
    if archive.exists() and compute_file_digest(archive) == SHA256:
        return archive
    logger.info("Downloading %s (CC BY-NC 4.0: non-commercial use only)", URL)
    with write_atomically(archive) as download:
        try:
            response = urllib.request.urlopen(URL, timeout=TIMEOUT_SECONDS)
            with response, download.open("wb") as file:
                shutil.copyfileobj(response, file)
        except OSError as error:
            raise UserError(
                f"Could not download {URL} ({error}). {_MANUAL_DOWNLOAD_HINT}"
            ) from error
        if compute_file_digest(download) != SHA256:
            raise UserError(
                f"The download of {URL} has the wrong SHA-256 digest. {_MANUAL_DOWNLOAD_HINT}"
            )
    return archive


def read_split(archive: Path, split: str) -> Table:
    """Read one row per conversation. The release has one per utterance, without quoting.

    Args:
        archive: Path of the release.
        split: Split name.

    Returns:
        A table with the columns `text` and `label`.

    Raises:
        UserError: If `archive` is not the release.
    """
    member = f"empatheticdialogues/{split}.csv"
    try:
        with tarfile.open(archive) as tar:
            file = tar.extractfile(member)
            header, *lines = (file.read() if file else b"").decode().split("\n")
        conversation, label, situation = map(
            header.split(",").index, ("conv_id", "context", "prompt")
        )
        rows: dict[str, tuple[int, Row]] = {}
        for number, line in enumerate(lines, 2):
            if line.strip():
                fields = line.split(",")
                text = fields[situation].replace("_comma_", ",")
                rows.setdefault(fields[conversation], (number, [text, fields[label]]))
    except (tarfile.TarError, EOFError, OSError, LookupError, ValueError) as error:
        raise UserError(f"{archive} is not the EmpatheticDialogues release ({error}).") from error
    return Table(member, ["text", "label"], len(rows), lambda: iter(rows.values()))
