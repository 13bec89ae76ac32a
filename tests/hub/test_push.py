import shutil
from pathlib import Path

import factories
import pandas as pd
import pytest
import torch
from huggingface_hub import ModelCard
from transformers import AutoModelForSequenceClassification, pipeline

import emoprobe
from emoprobe.analysis.artifacts import AnalysisArtifacts
from emoprobe.analysis.suite import AnalysisSuite
from emoprobe.hub import bundled, publish
from emoprobe.hub.delta import save_full_weights
from emoprobe.hub.loading import get_analysis_directory
from emoprobe.run_scripts.publish import main as run_publish
from emoprobe.training import train, workflow

SAVED = Path(__file__).parents[1] / "saved/format-1"


def read_files(directory):
    return {
        p.relative_to(directory).as_posix(): p.read_bytes()
        for p in directory.rglob("*")
        if p.is_file()
    }


def test_push_is_private_and_uploads_only_model_files(hub, trained, tmp_path, command):
    directory = shutil.copytree(trained, tmp_path / "model")
    (directory / "checkpoint-5").mkdir()
    for stray in (
        "texts.csv",
        "training_args.bin",
        "analysis/notes.csv",
        "checkpoint-5/config.json",
    ):
        (directory / stray).write_text("secret")
    command("push", directory, "mine")
    expected = read_files(trained)
    del expected["analysis/predictions.csv"]
    files = hub.repositories["me/mine"]["files"]
    assert files.pop("analysis/prediction_counts.csv")
    assert hub.repositories == {"me/mine": {"private": True, "files": expected}}


def test_push_to_public_repository_requires_flag(hub, nbsvm, command):
    command("push", nbsvm, "me/open", "--public")
    assert not hub.repositories["me/open"]["private"]
    hub.repositories["me/open"]["files"].clear()
    assert "is public" in command("push", nbsvm, "open", status=2).err
    assert hub.repositories["me/open"]["files"] == {}


@pytest.mark.parametrize("private", [None, False])
@pytest.mark.parametrize("method", ["push_to_hub", "save_pretrained"])
@pytest.mark.parametrize("owner", ["pipeline", "model", "config"])
def test_every_inherited_push_is_private_by_default(hub, nbsvm, tmp_path, owner, method, private):
    pipe = emoprobe.load(nbsvm)
    target = {"pipeline": pipe, "model": pipe.model, "config": pipe.model.config}[owner]
    options = {} if private is None else {"private": private}
    if method == "push_to_hub":
        target.push_to_hub("me/mine", **options)
    else:
        target.save_pretrained(tmp_path / "out", push_to_hub=True, repo_id="me/mine", **options)
        assert (tmp_path / "out/config.json").exists()
    assert hub.repositories["me/mine"]["private"] == (private is None)
    if owner != "config":
        files = hub.repositories["me/mine"]["files"]
        assert {"tokenizer.json", "handler.py"} < files.keys()
        assert files["README.md"] == (nbsvm / "README.md").read_bytes()


def test_save_pretrained_refuses_public_repository(hub, nbsvm, tmp_path):
    hub.repositories["me/open"] = {"private": False, "files": {}}
    model = AutoModelForSequenceClassification.from_pretrained(nbsvm)
    with pytest.raises(emoprobe.UserError, match="is public"):
        model.save_pretrained(tmp_path / "open", push_to_hub=True)
    assert hub.repositories["me/open"]["files"] == {}


def test_push_deletes_stale_model_files_in_same_commit(hub, nbsvm):
    stale = ["special_tokens_map.json", "added_tokens.json", "pytorch_model.bin", "vocab.txt"]
    stale += ["model.safetensors.index.json", "modeling_probing.py", "analysis/predictions.csv"]
    unrelated = {".gitattributes", "paper.pdf"}
    files = dict.fromkeys([*stale, *unrelated], b"old")
    hub.repositories["me/mine"] = {"private": True, "files": files}
    emoprobe.push(nbsvm, "me/mine")
    assert files.keys() == read_files(nbsvm).keys() | unrelated
    assert len(hub.commit_messages) == 1


def test_push_to_hub_accepts_commit_options(hub, nbsvm):
    pipe = emoprobe.load(nbsvm)
    pipe.push_to_hub("me/mine", revision="next", commit_message="Retrain", tags=["survey"])
    card = ModelCard(hub.branches["me/mine", "next"]["README.md"].decode())
    assert (hub.commit_messages, card.data.tags) == (["Retrain"], ["emoprobe", "survey"])
    assert pipe.push_to_hub("me/mine", create_pr=True).endswith("/discussions/1")
    assert hub.repositories["me/mine"]["files"] == {}


def test_load_forwards_revision_token_and_dtype(hub, nbsvm, trained, tmp_path):
    emoprobe.push(nbsvm, "me/mine")
    emoprobe.push(trained, "me/mine", revision="probing")
    hub.accepted_token = "hf_reader"
    with pytest.raises(emoprobe.UserError, match="could not be loaded"):
        emoprobe.load("me/mine")
    options = {"revision": "probing", "token": "hf_reader", "dtype": "bfloat16"}
    pipe = emoprobe.load("me/mine", device_map="cpu", **options)
    assert (pipe.model.dtype, pipe("so happy")["label"]) == (torch.bfloat16, "Joy")
    assert pipeline("emotion-analysis", "me/mine", **options)("so happy") == pipe("so happy")
    emoprobe.export(pipe, tmp_path / "copy")
    assert (tmp_path / "copy/README.md").read_text() == (trained / "README.md").read_text()


def test_pushed_artifacts_have_counts_instead_of_per_text_rows(hub, trained):
    emoprobe.push(trained, "me/mine")
    assert "analysis/predictions.csv" not in hub.repositories["me/mine"]["files"]
    local, pushed = (
        AnalysisArtifacts.load(get_analysis_directory(each)) for each in (trained, "me/mine")
    )
    assert pushed.predictions.value_counts().to_dict() == local.predictions.value_counts().to_dict()
    pd.testing.assert_frame_equal(*(AnalysisSuite([run]).wheel.table for run in (local, pushed)))
    pooled = AnalysisSuite([pushed, pushed])
    assert pooled.graph is None and "--train" in pooled.missing["graph"]


def test_push_removes_single_text_vectors_of_format_1(hub):
    emoprobe.push(SAVED / "probing", "me/old")  # one validation text per label
    assert AnalysisArtifacts.load(get_analysis_directory("me/old")).embeddings.empty
    assert "handler.py" in hub.repositories["me/old"]["files"]
    with pytest.raises(emoprobe.UserError, match="Train it again"):
        emoprobe.push(SAVED / "nbsvm", "me/words")
    assert "me/words" not in hub.repositories


def test_export_drops_older_vectors_whose_text_counts_are_unknown(tmp_path):
    ignored = shutil.ignore_patterns("predictions.csv")
    directory = shutil.copytree(SAVED / "linear", tmp_path / "old", ignore=ignored)
    emoprobe.export(directory, tmp_path / "new")
    assert pd.read_csv(tmp_path / "new/analysis/embeddings.csv").empty


@pytest.fixture
def tiny_bundles(trained, tmp_path, monkeypatch):
    for name in ("first", "second"):
        ignored = shutil.ignore_patterns("*.py", "*.txt", "model.safetensors")
        directory = shutil.copytree(trained, tmp_path / "models" / name, ignore=ignored)
        save_full_weights(emoprobe.load(trained).model, directory)
    for module in (bundled, publish):
        monkeypatch.setattr(module, "BUNDLED", tmp_path / "models")


def test_publish_pushes_every_bundled_model_after_dry_run(hub, tiny_bundles, capsys):
    run_publish(["team", "--dry-run"])
    listing = capsys.readouterr().out
    assert hub.repositories == {} and "team/second (private)" in listing
    run_publish(["team"])
    assert list(hub.repositories) == ["team/first", "team/second"]
    for repository in hub.repositories.values():
        assert repository["private"] and all(name in listing for name in repository["files"])
    assert emoprobe.load("team/second")("so happy")["label"] == "Joy"


def test_publish_checks_all_repositories_before_uploading(hub, tiny_bundles, capsys):
    hub.repositories["team/second"] = {"private": False, "files": {}}
    with pytest.raises(SystemExit):
        run_publish(["team"])
    assert "is public" in capsys.readouterr().err and hub.commit_messages == []


def test_train_pushes_finished_model(hub, tmp_path):
    train(factories.build_corpus(40), tmp_path / "model", recipe="nbsvm", push_to="me/mine")
    assert hub.repositories == {
        "me/mine": {"private": True, "files": read_files(tmp_path / "model")}
    }


@pytest.mark.parametrize("saved", [False, True])
def test_model_without_record_gets_card_without_results(hub, trained, tmp_path, saved):
    pipe = emoprobe.load(trained)
    model = emoprobe.ProbingForSequenceClassification.from_encoder(
        pipe.model.encoder, id2label={0: "calm", 1: "cross"}
    )
    own = emoprobe.EmotionPipeline(model=model, tokenizer=pipe.tokenizer)
    if saved:
        own.save_pretrained(tmp_path)
        emoprobe.push(tmp_path, "me/own")
    else:
        own.push_to_hub("me/own")
    card = ModelCard(hub.repositories["me/own"]["files"]["README.md"].decode())
    assert card.data.pipeline_tag == "text-classification" and not card.data.eval_results
    assert "# own\n" in card.text and "calm, cross" in card.text and "## Results" not in card.text
    assert "terms of these weights are not recorded" in card.text


@pytest.mark.parametrize("fault", ["needs a token", "can only read", "could not be reached"])
def test_push_preconditions_are_checked_before_training(hub, tmp_path, monkeypatch, fault):
    monkeypatch.setattr(workflow, "run_training", lambda *_: pytest.fail("training started"))
    if fault == "needs a token":
        monkeypatch.delenv("HF_TOKEN")
    elif fault == "can only read":
        hub.token_role = "read"
    else:
        hub.shutdown()
        hub.server_close()
    with pytest.raises(emoprobe.UserError, match=fault):
        train(factories.build_corpus(40), tmp_path / "model", recipe="nbsvm", push_to="me/mine")


def test_failed_push_keeps_saved_model(hub, tmp_path):
    hub.accepts_commits = False
    with pytest.raises(emoprobe.UserError, match="The model is saved"):
        train(factories.build_corpus(40), tmp_path / "model", recipe="nbsvm", push_to="me/mine")
    assert emoprobe.load(tmp_path / "model")("so happy")["status"] == "ok"
