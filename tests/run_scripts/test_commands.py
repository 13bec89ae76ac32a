import io
import json
import shutil
import sys

import factories
import pandas as pd
import pytest

from emoprobe.training.strategies import gradient


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    factories.build_corpus(80).to_csv("data.csv", index=False)
    return tmp_path


def test_train_accepts_trainer_flags_and_analyze_uses_saved_artifacts(command, encoder, directory):
    data = factories.build_corpus(80).replace({"label": {"Joy": "glee"}})
    data.set_axis(["Q1", "Code"], axis=1).to_csv("own.csv", sep=";", index=False)
    flags = ["--learning-rate", "0.001", "--num_train_epochs=1", "--widths", "8:4", "--heads", "2"]
    printed = command("train", "own.csv", "-o", "model", "--encoder", encoder, *flags)
    assert "accuracy" in printed.out and "Epoch 1: validation accuracy" in printed.err
    settings = json.loads((directory / "model/training.json").read_text())["settings"]
    assert (settings["learning_rate"], settings["widths"]) == (0.001, [8, 4])

    (directory / "own.csv").unlink()
    assert "none for joyful" in command("analyze", "model", "-o", "out").err
    written = {path.name for path in (directory / "out").iterdir()}
    assert {"graph.csv", "graph.png", "pad.csv", "report.html"} <= written
    assert "wheel.csv" not in written
    assert "--overwrite" in command("analyze", "model", "-o", "out", status=2).err


@pytest.mark.parametrize(
    ("files", "flags", "message"),
    [
        (
            {},
            ["--text-column", "nope"],
            "no column called 'nope'. Its columns are: 'text', 'label'",
        ),
        ({}, ["--label-column", "nope"], "no column called 'nope'"),
        ({"data.csv": "text,label\na,joy\nb,Joy\n"}, [], "only one class"),
        ({"data.csv": ""}, [], "data.csv is empty"),
        ({"data.csv": "text,label\n"}, [], "has no texts"),
        (
            {"v.csv": "text,label\na,glee\n"},
            ["--valid", "v.csv"],
            "v.csv, line 2: the label 'glee'",
        ),
        ({}, ["--test", "absent.csv"], "absent.csv does not exist"),
        ({}, ["--encoder", "./absent"], "./absent does not exist"),
        ({"model/config.json": "{}"}, [], "already holds a model"),
        ({"model/notes.txt": "mine"}, [], "not an empty directory"),
        ({}, ["--hub_token", "secret"], "hub_token is not accepted"),
        ({}, ["--seed", "-1"], "seed must be"),
        ({}, ["--frozen", "--gradient_checkpointing"], "nothing to checkpoint"),
        ({}, ["--recipe", "aroyehun-gelbukh", "--eval_strategy", "no"], "stops early"),
        ({}, ["--widths", "8x4"], "not a shape"),
        ({}, ["--learning_rate", "fast"], "invalid float"),
        ({}, ["--per_device_train_batch_size", "0"], "per_device_train_batch_size"),
        ({}, ["--num_train_epochs", "0"], "num_train_epochs"),
        ({}, ["--metric_for_best_model", "bleu"], "metric_for_best_model"),
    ],
)
def test_invalid_input_fails_before_training(
    command, encoder, directory, monkeypatch, files, flags, message
):
    monkeypatch.setattr(gradient, "fine_tune", lambda *_: pytest.fail("training started"))
    for name, content in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(content)
    before = {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}
    printed = command("train", "data.csv", "-o", "model", "--encoder", encoder, *flags, status=2)
    assert message in printed.err
    assert {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")} == before


def test_evaluate_prints_json_and_saves_plot(command, trained, pipe, directory):
    metrics = json.loads(command("evaluate", trained, "data.csv", "--json", "-o", "out").out)
    data = factories.build_corpus(80)
    is_correct = [result["label"] for result in pipe(data["text"], any_language=True)] == data[
        "label"
    ]
    assert (metrics["n"], metrics["accuracy"]) == (80, is_correct.mean())
    assert [row["support"] for row in metrics["per_label"]] == [8] * 10
    assert (directory / "out/confusion.png").stat().st_size > 10_000
    assert "95% interval" in command("evaluate", trained, "data.csv").out


def test_analyze_pools_runs_on_given_corpus(command, trained):
    shutil.copytree(trained, "bare", ignore=shutil.ignore_patterns("analysis"))
    assert "--train" in command("analyze", "bare", "-o", "out", status=2).err
    factories.build_corpus(80, seed=7).to_csv("valid.csv", index=False)
    command("analyze", trained, "bare", "-o", "out", "--train", "data.csv", "--valid", "valid.csv")
    assert sorted(pd.read_csv("out/wheel.csv")["emotion"]) == ["boredom", "hope"]
    assert pd.read_csv("out/confusion.csv", index_col=0).to_numpy().sum() == 160


@pytest.mark.parametrize("change", [('"default"', '"guo-choi"'), ('"mean"', '"cls"')])
def test_analyze_rejects_runs_with_different_settings(command, trained, directory, change):
    about = shutil.copytree(trained, directory / "other") / "analysis/about.json"
    about.write_text(about.read_text().replace(*change))
    assert "differ in recipe" in command("analyze", trained, "other", "-o", "out", status=2).err


def test_analyze_writes_graph_for_multi_label_model(command, multi_label):
    command("analyze", multi_label, "-o", "out")
    assert "supported" in pd.read_csv("out/graph.csv")


def test_sweep_saves_models_with_keep_models(command, encoder, directory):
    grid = ["--shapes", "4:2", "--heads", "2", "--seeds", "1", "--max_steps", "2"]
    printed = command(
        "sweep", "data.csv", "-o", "out", "--encoder", encoder, "--keep-models", *grid
    )
    assert "| k | 4:2 |" in printed.out
    assert (directory / "out/models/4-2_k2_seed1/config.json").exists()


def test_predict_scores_single_text(command, trained):
    assert (
        json.loads(command("predict", "--text", "so mad", "--model", trained).out)["label"]
        == "anger"
    )


@pytest.mark.parametrize(
    "piped",
    [
        "it was so, so happy today\nso mad\n",
        "id,text\n1,so happy\n2,so mad\n",
        '{"text": "happy"}\n{"text": "mad"}',
    ],
)
def test_predict_reads_standard_input(command, trained, monkeypatch, piped):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
    printed = command("predict", "-", "--model", trained)
    assert list(pd.read_csv(io.StringIO(printed.out))["label"]) == ["Joy", "anger"]
    assert "2 rows of 'text': 2 ok." in printed.err


@pytest.mark.parametrize(
    "arguments", [["predict", "data.csv", "--model"], ["analyze", "-o", "out"]]
)
def test_missing_model_prints_one_line_error(command, arguments, no_network):
    printed = command(*arguments, "./runs/absent", status=2)
    assert printed.err == "emoprobe: The model directory ./runs/absent does not exist.\n"
