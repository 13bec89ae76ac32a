import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from emoprobe import UserError
from emoprobe.data import empathetic_dialogues
from emoprobe.data.corpus import load_corpus
from emoprobe.utils.files import compute_file_digest

RELEASE = """conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval,tags
hit:0_conv:1,1,proud,My team won_comma_ at last.,1,Guess what,5|5|5,
hit:0_conv:1,2,proud,My team won_comma_ at last.,0,What?,5|5|5,
hit:1_conv:2,1,sad,"My dog left,2,He ran,5|5|5,,extra|fields
"""


@pytest.fixture
def archive(tmp_path):
    with tarfile.open(tmp_path / "release.tar.gz", "w:gz") as tar:
        for split, word in (("train", "Our"), ("valid", "Her"), ("test", "My")):
            (tmp_path / "split.csv").write_text(RELEASE.replace("My", word))
            tar.add(tmp_path / "split.csv", f"empatheticdialogues/{split}.csv")
    return tmp_path / "release.tar.gz"


@pytest.fixture
def served(archive, tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/{archive.name}"
    monkeypatch.setattr(empathetic_dialogues, "URL", url)
    monkeypatch.setattr(empathetic_dialogues, "SHA256", compute_file_digest(archive))
    monkeypatch.setattr(empathetic_dialogues, "cached_assets_path", lambda *_: tmp_path / "cache")
    yield archive
    server.shutdown()
    server.server_close()


def test_archive_gives_one_text_per_conversation(archive):
    corpus = load_corpus(archive)
    assert corpus.test.texts == ["My team won, at last.", '"My dog left']
    assert corpus.test.labels == [("proud",), ("sad",)]


def test_download_is_cached(served):
    first = load_corpus("empathetic-dialogues")
    served.unlink()
    assert load_corpus("empathetic-dialogues") == first


def test_digest_mismatch_raises_and_is_not_cached(served, tmp_path):
    served.write_bytes(b"something else")
    with pytest.raises(UserError, match="SHA-256"):
        load_corpus("empathetic-dialogues")
    assert list((tmp_path / "cache").iterdir()) == []


def test_failed_download_message_gives_remedy(served):
    served.unlink()
    with pytest.raises(UserError, match="give its path"):
        load_corpus("empathetic-dialogues")


def test_corrupt_archive_raises(archive):
    archive.write_bytes(archive.read_bytes()[:40])
    with pytest.raises(UserError, match="not the EmpatheticDialogues release"):
        load_corpus(archive)
