import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest
from fake_backend import build_predictor

from emoprobe import UserError
from emoprobe.scoring import chunk_store, score_file

LINES = ["It was lovely,1\n"] * 1500 + ["I am furious,2\n"] * 1500
LABELS = ["joy"] * 1500 + ["anger"] * 1500
SCORE_AND_HANG = """
import sys
sys.path.insert(0, sys.argv[1])
from fake_backend import build_predictor
from emoprobe.scoring import job

def write_and_hang(path, *_):
    path.write_text("half")
    print("torch" in sys.modules, flush=True)
    sys.stdin.read()

job.write_table = write_and_hang
job.score_file(sys.argv[2], sys.argv[3], build_predictor())
"""


def write_rows(path, lines):
    path.write_text("text,id\n" + "".join(lines))


@pytest.fixture
def source(tmp_path):
    write_rows(tmp_path / "in.csv", LINES)
    return tmp_path / "in.csv"


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.csv"


def call_after_chunks(monkeypatch, callback):
    write_chunk = chunk_store.ChunkStore._write_chunk

    def write_and_call(self, chunk, results):
        write_chunk(self, chunk, results)
        callback(chunk)

    monkeypatch.setattr(chunk_store.ChunkStore, "_write_chunk", write_and_call)


def test_second_job_is_refused_until_first_is_killed(source, output):
    predictor = build_predictor()
    command = [sys.executable, "-c", SCORE_AND_HANG, Path(__file__).parents[1], source, output]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        assert first.stdout.readline().strip() == b"False"  # one process imports no torch
        with pytest.raises(UserError, match="Another job is writing"):
            score_file(source, output, predictor, overwrite=True)
        first.kill()
    score_file(source, output, predictor)
    assert predictor.backend.token_count == 0
    assert pd.read_csv(output)["label"].tolist() == LABELS
    assert set(source.parent.iterdir()) == {source, output}


@pytest.mark.parametrize(
    "lines",
    [LINES[::-1], LINES[:10], LINES * 2, [*LINES[:-1], "I am furious,3\n"], ['a,"b\n', "a,b,c\n"]],
    ids=["reversed", "truncated", "appended", "other column", "malformed"],
)
def test_changed_input_writes_no_output(source, output, monkeypatch, lines):
    call_after_chunks(monkeypatch, lambda _: write_rows(source, lines))
    with pytest.raises(UserError, match="in.csv changed while"):
        score_file(source, output, build_predictor())
    assert list(source.parent.iterdir()) == [source]


def test_input_that_is_changed_and_restored_writes_no_output(source, output, monkeypatch):
    call_after_chunks(monkeypatch, lambda chunk: write_rows(source, LINES[:: 1 if chunk else -1]))
    with pytest.raises(UserError, match="changed while"):
        score_file(source, output, build_predictor())
    assert not output.exists()


@pytest.mark.parametrize("options", [{"missing": "x y"}, {"explain": True}, {"by": "sentence"}])
def test_job_does_not_resume_with_other_options(source, output, monkeypatch, options):
    call_after_chunks(monkeypatch, sys.exit)
    with pytest.raises(SystemExit):
        score_file(source, output, build_predictor())
    with pytest.raises(UserError, match="other data or settings"):
        score_file(source, output, build_predictor(), **options)


def test_files_are_closed_before_rename(source, output, monkeypatch):
    replace, open_paths = Path.replace, []

    def replace_and_record(path, target):
        open_paths.append(str(path) in {file.path for file in psutil.Process().open_files()})
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", replace_and_record)
    score_file(source, output, build_predictor())
    assert open_paths == [False] * 4


@pytest.mark.parametrize("extension", ["csv", "xlsx", "parquet"])
def test_overwrite_keeps_permissions(source, extension):
    write_rows(source, LINES[:2])
    (output := source.with_name(f"out.{extension}")).touch()
    output.chmod(0o640)
    score_file(source, output, build_predictor(), overwrite=True)
    assert (output.stat().st_mode & 0o777, output.stat().st_size > 0) == (0o640, True)
