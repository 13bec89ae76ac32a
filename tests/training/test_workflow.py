import json

import factories
import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import TrainerCallback

import emoprobe
from emoprobe import UserError
from emoprobe.backends import onednn
from emoprobe.data.corpus import load_corpus
from emoprobe.inference.predictor import Predictor
from emoprobe.training import evaluate, samplers, train, trainer, workflow
from emoprobe.training.recipes import configure_recipe
from emoprobe.training.samplers import LengthGroupedBatchSampler
from emoprobe.training.strategies import loop


class Interrupted(BaseException):
    pass


def load_weights(directory):
    return load_file(directory / "model.safetensors")


def load_record(directory):
    return json.loads((directory / "training.json").read_text())


def add_callback(monkeypatch, **hooks):
    class InstrumentedTrainer(trainer.ProbingTrainer):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.add_callback(type("Hooks", (TrainerCallback,), hooks))

    monkeypatch.setattr(loop, "ProbingTrainer", InstrumentedTrainer)


def interrupt_at(monkeypatch, step):
    def on_step_begin(self, args, state, control, **_):
        if state.global_step == step:
            raise Interrupted

    add_callback(monkeypatch, on_step_begin=on_step_begin)


def test_saved_model_reproduces_reported_metrics(trained):
    reported = load_record(trained)["metrics"]["test"]
    assert reported["accuracy"] > 0.9
    assert evaluate(trained, factories.build_corpus(100, seed=1)).metrics == pytest.approx(
        reported, abs=1e-5
    )
    assert emoprobe.load(trained).model.config.calibration_temperature != 1


def test_multi_label_model_learns(multi_label):
    assert (
        evaluate(multi_label, factories.build_corpus(100, 1, max_labels=2)).metrics["macro_f1"]
        > 0.8
    )


@pytest.mark.parametrize("architecture", factories.ARCHITECTURES[1:])
def test_default_recipe_fine_tunes_each_architecture(architecture, tmp_path):
    encoder = factories.save_encoder(tmp_path / "encoder", architecture)
    train(
        factories.build_corpus(60), tmp_path / "model", encoder=encoder, **factories.FAST_SETTINGS
    )
    before, after = (
        factories.build_encoder(architecture).state_dict(),
        load_weights(tmp_path / "model"),
    )
    tuned = {
        name
        for name in before
        if not before[name].equal(after.get(f"encoder.{name}", before[name]))
    }
    assert len(tuned) >= 4
    assert not any("lora" in name for name in after)


def test_guo_choi_recipe_has_paper_settings(encoder):
    recipe = configure_recipe(
        "guo-choi", load_corpus(factories.build_corpus(40)).train, encoder=encoder
    )
    assert (recipe.pooling, recipe.max_tokens, recipe.lora_rank) == ("pooler", 128, 0)
    assert recipe.encoder_dropout and not recipe.tidy_spaces and not recipe.head_learning_rate
    assert recipe.arguments == {
        "learning_rate": 5e-5,
        "per_device_train_batch_size": 32,
        "num_train_epochs": 3,
        "warmup_steps": 0.1,
        "lr_scheduler_type": "linear",
        "weight_decay": 0.01,
    }


@pytest.mark.parametrize(
    "settings", [{"recipe": "guo-choi"}, {"encoder_dropout": True}, {"frozen": True}]
)
@pytest.mark.parametrize("step", [5, 7], ids=["between epochs", "within an epoch"])
def test_resumed_run_matches_uninterrupted_run(encoder, tmp_path, monkeypatch, settings, step):
    settings = (
        factories.FAST_SETTINGS | settings | {"encoder": encoder, "per_device_train_batch_size": 16}
    )
    settings |= {"valid": factories.build_corpus(20, seed=1), "metric_for_best_model": "loss"}
    monkeypatch.setattr(trainer, "CHECKPOINT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(onednn, "MIN_WIDTH", 32)  # so that LoRA packs, as on a real encoder
    train(factories.build_corpus(75), tmp_path / "unbroken", **settings)

    interrupt_at(monkeypatch, step)
    with pytest.raises(Interrupted):
        train(factories.build_corpus(75), tmp_path / "resumed", **settings)
    assert not (tmp_path / "resumed").exists()
    incomplete_checkpoint = tmp_path / "resumed.partial" / f"checkpoint-{step + 1}"
    incomplete_checkpoint.mkdir()
    (incomplete_checkpoint / "trainer_state.json").write_text('{"global_st')

    interrupt_at(monkeypatch, 0)  # a restart from step 0 would raise
    train(factories.build_corpus(75), tmp_path / "resumed", **settings)
    expected = load_weights(tmp_path / "unbroken")
    torch.testing.assert_close(load_weights(tmp_path / "resumed"), expected, atol=1e-7, rtol=1e-6)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed", "unbroken"]


def test_resumption_after_last_step_does_not_retrain(encoder, tmp_path, monkeypatch):
    settings = factories.FAST_SETTINGS | {"encoder": encoder}
    train(factories.build_corpus(60), tmp_path / "unbroken", **settings)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(workflow, "save_run", lambda *_: 1 / 0)
        train(factories.build_corpus(60), tmp_path / "resumed", **settings)
    add_callback(monkeypatch, on_step_begin=lambda *_, **__: pytest.fail("trained again"))
    train(factories.build_corpus(60), tmp_path / "resumed", **settings)
    torch.testing.assert_close(
        load_weights(tmp_path / "resumed"), load_weights(tmp_path / "unbroken")
    )


def test_resumption_with_different_data_raises(encoder, tmp_path, monkeypatch):
    interrupt_at(monkeypatch, 4)
    with pytest.raises(Interrupted):
        train(
            factories.build_corpus(60),
            tmp_path / "model",
            encoder=encoder,
            **factories.FAST_SETTINGS,
        )
    with pytest.raises(UserError, match="other data or settings"):
        train(
            factories.build_corpus(60, seed=1),
            tmp_path / "model",
            encoder=encoder,
            **factories.FAST_SETTINGS,
        )
    with pytest.raises(UserError, match="still in training"):
        emoprobe.load(tmp_path / "model")


@pytest.mark.parametrize("recipe", ["default", "guo-choi"])
def test_best_epoch_is_saved(encoder, tmp_path, monkeypatch, recipe):
    accuracies, heads = iter([0.2, 0.9, 0.5]), []
    monkeypatch.setattr(
        loop, "compute_selection_metrics", lambda *_: {"accuracy": next(accuracies)}
    )

    def on_evaluate(self, args, state, control, model, **_):
        heads.append(model.head.classifier.weight.detach().clone())

    add_callback(monkeypatch, on_evaluate=on_evaluate)
    settings = factories.FAST_SETTINGS | {"num_train_epochs": 3}
    train(
        factories.build_corpus(60), tmp_path / "model", encoder=encoder, recipe=recipe, **settings
    )
    kept = load_weights(tmp_path / "model")["head.classifier.weight"]
    assert [kept.equal(head) for head in heads] == [False, True, False]


@pytest.mark.parametrize("widths", [(8, 4), ()])
def test_frozen_encoder_encodes_each_text_once(encoder, tmp_path, monkeypatch, widths):
    encoded_texts, arrays = [], Predictor.predict_arrays
    monkeypatch.setattr(
        Predictor,
        "predict_arrays",
        lambda self, texts, **options: (
            encoded_texts.extend(texts) or arrays(self, texts, **options)
        ),
    )
    data, test = factories.build_corpus(400), factories.build_corpus(100, seed=1)
    settings = factories.FAST_SETTINGS | {
        "num_train_epochs": 8,
        "learning_rate": 0.03,
        "widths": widths,
    }
    metrics = train(data, tmp_path / "model", test=test, encoder=encoder, frozen=True, **settings)
    assert sorted(encoded_texts) == sorted({*data["text"], *test["text"]})
    assert metrics["test"]["accuracy"] > 0.4
    assert evaluate(tmp_path / "model", test).metrics == pytest.approx(metrics["test"], abs=1e-3)


def test_two_processes_match_single_process_training(encoder, tmp_path):
    """With the same length for every text, two batches of 8 are exactly one batch of 16."""
    data = factories.build_corpus(16).assign(
        text=lambda rows: [f"so {factories.CUES[x][0]}" for x in rows["label"]]
    )
    data.to_csv(tmp_path / "data.csv", index=False)
    data.assign(text=data["text"] + " today").to_csv(tmp_path / "valid.csv", index=False)
    flags = {"encoder": encoder, "valid": tmp_path / "valid.csv", "bf16": False, "optim": "sgd"}
    flags |= {"num_train_epochs": 3, "head_learning_rate": 0.1, "metric_for_best_model": "loss"}
    train(data, tmp_path / "one", per_device_train_batch_size=16, **flags)
    command = ["-m", "emoprobe", "train", tmp_path / "data.csv", "-o", tmp_path / "two"]
    command += [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
    finished = factories.run_python(*command, "--per_device_train_batch_size=8", processes=2)
    assert finished.stdout.count("Saved the model") == 1
    torch.testing.assert_close(load_weights(tmp_path / "two"), load_weights(tmp_path / "one"))


def test_bf16_is_selected_from_cpu_capabilities(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    train(
        factories.build_corpus(40), tmp_path / "model", encoder=encoder, max_steps=2, use_cpu=True
    )
    assert load_record(tmp_path / "model")["settings"]["precision"] == "bf16"
    assert {weight.dtype for weight in load_weights(tmp_path / "model").values()} == {torch.float32}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})
    assert not trainer.build_training_arguments(tmp_path, use_cpu=True).bf16


def test_non_english_corpus_disables_language_check(encoder, tmp_path):
    data = factories.build_corpus(40)
    data["text"] += " porque estoy muy cansado de esperar todos los días en la oficina"
    train(data, tmp_path / "model", encoder=encoder, frozen=True, **factories.FAST_SETTINGS)
    assert emoprobe.load(tmp_path / "model")(data["text"][0])["status"] == "ok"


def test_length_grouping_covers_all_texts_with_little_padding():
    lengths = np.random.default_rng(0).integers(5, 100, 1003)
    epochs = [list(LengthGroupedBatchSampler(lengths, 8, 0, lambda e=e: e, [1003])) for e in (0, 1)]
    assert epochs[0] != epochs[1]
    assert sorted(np.concatenate(epochs[0])) == list(range(1003))
    assert sum(len(batch) * lengths[batch].max() for batch in epochs[0]) < 1.05 * lengths.sum()


def test_micro_batches_match_full_batch(encoder, tmp_path, monkeypatch):
    settings = {"encoder_dropout": False, "max_steps": 2, "optim": "sgd", "learning_rate": 1.0}
    settings["bf16"] = False  # its rounding depends on a batch's shape
    for size in (5, 64):
        monkeypatch.setattr(samplers, "MICRO_BATCH_SIZE", size)
        data, directory = factories.build_corpus(70, max_labels=2), tmp_path / str(size)
        train(
            data, directory, recipe="aroyehun-gelbukh", encoder=encoder, warmup_steps=0, **settings
        )
    torch.testing.assert_close(load_weights(tmp_path / "5"), load_weights(tmp_path / "64"))


def test_aroyehun_gelbukh_stops_early_and_uses_explicit_thresholds(command, encoder, tmp_path):
    data = factories.build_corpus(40, max_labels=2)
    data.to_csv(tmp_path / "train.csv")
    diverging_split = data.assign(text=data["text"] + " indeed", label="Joy;fear;surprise;trust")
    diverging_split.to_csv(tmp_path / "valid.csv")
    flags = ["--recipe=aroyehun-gelbukh", "--encoder", encoder, "--thresholds", "0.1", "joy=0.2"]
    printed = command("train", tmp_path, "-o", tmp_path / "model", *flags)
    assert printed.err.count("validation loss") == 4
    config = emoprobe.load(tmp_path / "model").model.config
    assert config.thresholds == {"Joy": 0.2, "fear": 0.1, "surprise": 0.1, "trust": 0.1}
    assert (config.widths, config.calibration_temperature) == ([], 1)


def test_corpus_argument_with_test_split_raises(tmp_path):
    with pytest.raises(emoprobe.UserError, match="already loaded"):
        train(
            load_corpus(factories.build_corpus(40)),
            tmp_path / "model",
            test=factories.build_corpus(9, seed=1),
        )
