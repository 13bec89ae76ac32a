import json
from pathlib import Path

import datasets
import factories
import pytest

from emoprobe.hub.loading import read_model_spec
from emoprobe.hub.pytorch_loading import load
from emoprobe.tasks import parse_model_spec

SAVED = Path(__file__).parents[1] / "saved/format-1"
PREDICT_WITHOUT_TORCH = """
import json, sys
import numpy as np
from tokenizers import Tokenizer
import emoprobe.evaluation.evaluator, emoprobe.reporting, emoprobe.scoring
from emoprobe.inference.predictor import Predictor
from emoprobe.tasks import parse_model_spec

class LengthBackend:
    name_or_path, token_budget, runs_in_background = "", 64, False
    spec = parse_model_spec({
        "id2label": {"1": "anger", "0": "joy"},
        "readouts": [{"name": "neutral", "kind": "probability", "low": 0, "high": 1}],
    })

    def forward(self, input_ids, attention_mask, *, embeddings, half_precision):
        lengths = attention_mask.sum(axis=1, keepdims=True).astype(np.float32)
        return {"logits": lengths * [0, 1], "readouts": 4 - lengths}

predictor = Predictor(LengthBackend(), Tokenizer.from_file(sys.argv[1]), window_size=16)
labels = [result["label"] for result in predictor.predict(["so", "so mad " * 20 + "today", None])]
print(json.dumps([labels, sorted({"torch", "transformers"} & sys.modules.keys())]))
"""


def test_predictor_runs_custom_backend_without_torch():
    output = factories.run_python("-c", PREDICT_WITHOUT_TORCH, SAVED / "probing/tokenizer.json")
    assert json.loads(output.stdout) == [["neutral", "anger", None], []]


@pytest.mark.parametrize("name", ["linear", "nbsvm", "probing"])
def test_spec_from_json_matches_loaded_model(name):
    assert read_model_spec(SAVED / name) == load(SAVED / name).predictor.spec


def test_spec_orders_labels_by_integer_id():
    labels = list("abcdefghijkl")
    id2label = dict(sorted((str(index), label) for index, label in enumerate(labels)))
    assert parse_model_spec({"id2label": id2label}).get_label_set().labels == labels


def test_unknown_option_raises(pipe):
    with pytest.raises(TypeError, match="Unknown option 'window_size'"):
        pipe("so happy", window_size=4)


def test_datasets_map_cache_depends_on_split_options_and_weights(trained, tmp_path):
    splits = {"train": ["so happy"], "test": ["so mad"]}
    datasets.DatasetDict(
        {name: datasets.Dataset.from_dict({"text": texts}) for name, texts in splits.items()}
    ).save_to_disk(tmp_path)

    def label_split(name, pipe):
        return datasets.load_from_disk(tmp_path)[name].map(
            lambda batch: {"label": [result["label"] for result in pipe(batch["text"])]},
            batched=True,
        )["label"][0]

    pipe = load(trained)
    assert [label_split(name, pipe) for name in splits] == ["Joy", "anger"]
    assert label_split("test", load(trained, missing="so mad")) is None
    pipe.model.head.classifier.bias.data[pipe.labels.index("fear")] += 100
    assert label_split("test", pipe) == "fear"
