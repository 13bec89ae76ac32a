import shutil
from pathlib import Path

import factories
import pytest
from huggingface_hub import ModelCard

import emoprobe
from emoprobe.data.corpus import load_corpus
from emoprobe.hub.bundled import DEFAULT_MODEL, resolve_model_path
from emoprobe.training import model_selection, train
from emoprobe.training.recipes import FEW_SHOT_MAX_TEXTS, resolve_recipe


@pytest.mark.parametrize(("max_labels", "metric"), [(1, "accuracy"), (2, "macro_f1")])
def test_few_shot_learns_from_small_corpus(trained, max_labels, metric, tmp_path):
    data, test = (factories.build_corpus(80, seed, max_labels) for seed in (6, 7))
    metrics = train(data, tmp_path / "model", test=test, recipe="few-shot", encoder=trained)
    assert metrics["test"][metric] > 0.6
    assert ModelCard.load(tmp_path / "model/README.md").data.license is None


def test_default_recipe_selects_few_shot_by_size_and_settings(encoder):
    small, large = (load_corpus(factories.build_corpus(size)) for size in (100, 600))
    assert resolve_recipe("default", small, seed=3, max_tokens=64).name == "few-shot"
    assert resolve_recipe("default", small, encoder=encoder).name == "default"
    assert resolve_recipe("default", large).name == "default"
    with pytest.raises(emoprobe.UserError, match="no setting learning_rate"):
        resolve_recipe("few-shot", small, learning_rate=1e-3)


def test_cross_validation_resolves_recipe_on_full_data(monkeypatch):
    def run(corpus, recipe, workspace):
        raise StopIteration(len(corpus.train), recipe.name)

    monkeypatch.setattr(model_selection, "run_training", run)
    with pytest.raises(StopIteration) as first_fold:
        model_selection.cross_validate(
            load_corpus(factories.build_corpus(600), factories.build_corpus(20)).train
        )
    size, name = first_fold.value.args
    assert size < FEW_SHOT_MAX_TEXTS and name == "default"


def test_alta_layout_trains_by_default_and_inherits_license(command, tmp_path):
    lines = ["Text,Normality,Capacity,Tenacity,Veracity,Propriety"]
    for person in ("He", "She", "My boss", "The mayor", "Our coach", "That man"):
        lines += [f"{person} lied again,0,0,0,1,0", f"{person} is so clever,0,1,0,0,0"]
        lines += [f"{person} was cruel to them,0,0,0,0,1", f"{person} took the bus,0,0,0,0,0"]
    (tmp_path / "alta.csv").write_text("\n".join([*lines, "What a weirdo,1,0,0,0,0"]))
    assert "non-commercial" in command("train", tmp_path / "alta.csv", "-o", tmp_path / "m").err
    card = ModelCard.load(tmp_path / "m/README.md")
    assert card.data.license == "cc-by-nc-4.0" and "non-commercial" in card.text
    assert card.data.base_model == "FacebookAI/roberta-base"
    assert emoprobe.load(tmp_path / "m")("The dean lied again")["labels"] == ["Veracity"]


def test_few_shot_model_supports_analyze(trained, command, tmp_path):
    train(factories.build_corpus(80), tmp_path / "model", recipe="few-shot", encoder=trained)
    command("analyze", tmp_path / "model", tmp_path / "model", "-o", tmp_path / "out")
    assert "no probing layers" in (tmp_path / "out/report.html").read_text()


def test_local_directory_does_not_shadow_bundled_encoder(trained, tmp_path, monkeypatch):
    shutil.copytree(trained, tmp_path / "emotion")
    monkeypatch.chdir(tmp_path)
    recipe = resolve_recipe("few-shot", load_corpus(factories.build_corpus(80)))
    assert Path(resolve_model_path(recipe.encoder)) == DEFAULT_MODEL
    assert recipe.describe({})["encoder"] == "emotion"
    own = resolve_recipe("few-shot", load_corpus(factories.build_corpus(80)), encoder="emotion")
    assert own.describe({})["encoder"] is None
