import errno

import factories
import pandas as pd
import pytest

import emoprobe
from emoprobe import UserError
from emoprobe.data.io import read_table
from emoprobe.scoring import chunk_store, job, score_file


@pytest.fixture
def survey(tmp_path):
    path = tmp_path / "survey.csv"
    path.write_text("id,Answer,label\n007,so happy,mine\n8,,\n9,=gross,\n")
    return path


@pytest.fixture(scope="module")
def large(tmp_path_factory, pipe):
    """Three chunks of rows, and the output of an uninterrupted run on them."""
    directory = tmp_path_factory.mktemp("large")
    factories.build_corpus(2500).to_csv(directory / "in.csv")
    score_file(directory / "in.csv", directory / "out.csv", pipe)
    return directory / "in.csv", pd.read_csv(directory / "out.csv")


@pytest.mark.parametrize("extension", ["csv", "tsv", "xlsx", "json", "jsonl", "parquet"])
def test_output_has_every_row_and_result_columns(survey, pipe, extension):
    output = survey.with_name(f"out.{extension}")
    summary = score_file(survey, output, pipe, scores=True)
    table = read_table(output)
    first, second, third = (dict(zip(table.columns, row, strict=True)) for row in table.iter_rows())
    assert table.columns[:6] == ["id", "Answer", "label", "status", "emoprobe_label", "score"]
    assert (first["id"], first["label"], first["emoprobe_label"]) == ("007", "mine", "Joy")
    assert float(first["score_Joy"]) == pytest.approx(pipe("so happy")["score"], abs=1e-5)
    assert second["status"] == "empty" and not second["score_Joy"]
    assert third["Answer"] == "'" * summary.escaped_formulas + "=gross"
    assert summary.escaped_formulas == (extension in ("csv", "tsv"))
    assert summary.statuses == {"ok": 2, "empty": 1}
    assert set(survey.parent.iterdir()) == {survey, output}


@pytest.mark.parametrize(
    ("name", "expected"), [("o.csv", "Joy; fear"), ("o.parquet", ["Joy", "fear"])]
)
def test_multi_label_cells_are_joined_or_listed(survey, multi_label, name, expected):
    pipe = emoprobe.load(multi_label)
    pipe.model.config.thresholds = {"Joy": 0, "fear": 0, "surprise": 1, "trust": 1}
    score_file(survey, survey.with_name(name), pipe)
    assert next(read_table(survey.with_name(name)).iter_rows())[-2] == expected


def test_existing_output_requires_overwrite(survey, pipe):
    (output := survey.with_name("out.csv")).write_text("precious")
    with pytest.raises(UserError, match="--overwrite"):
        score_file(survey, output, pipe)
    with pytest.raises(UserError, match="--overwrite"):
        score_file(survey, survey.with_name("new.csv"), pipe, report=output)
    with pytest.raises(UserError, match="is the input"):
        score_file(survey, survey, pipe, overwrite=True)
    assert output.read_text() == "precious"
    score_file(survey, output, pipe, overwrite=True)
    assert read_table(output).row_count == 3


def test_interrupted_job_resumes_from_last_chunk(large, pipe, tmp_path, monkeypatch):
    source, expected = large
    output, written, write = tmp_path / "out.csv", [], chunk_store.ChunkStore._write_chunk

    def interrupt_once(self, chunk, results):
        written.append(chunk)
        if written == [0, 1]:
            raise KeyboardInterrupt
        write(self, chunk, results)

    def raise_disk_full(path, *_):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(chunk_store.ChunkStore, "_write_chunk", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        score_file(source, output, pipe)
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(job, "write_table", raise_disk_full)
        score_file(source, output, pipe)
    assert not output.exists()

    retrained = emoprobe.load(pipe.model.name_or_path)
    retrained.model.head.classifier.bias.data += 1
    with pytest.raises(UserError, match="other data or settings"):
        score_file(source, output, retrained)

    score_file(source, output, pipe)
    assert written == [0, 1, 1, 2]
    pd.testing.assert_frame_equal(pd.read_csv(output), expected, atol=1e-4)


def test_two_processes_write_one_ordered_output(large, trained, tmp_path):
    source, expected = large
    command = ["-m", "emoprobe", "predict", source, "-o", tmp_path / "out.csv", "--model", trained]
    progress = factories.run_python(*command, processes=2).stderr
    assert "1476/1476" in progress  # the main process took two chunks of the three
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), expected, atol=1e-4)
