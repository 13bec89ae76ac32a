"""Factories for tiny random encoders, and a synthetic corpus that they learn in a second."""

import os
import random
import subprocess
import sys

import pandas as pd
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

from emoprobe import ProbingForSequenceClassification

CUES = {
    "Joy": ["happy", "delighted"],
    "trust": ["loyal", "reliable"],
    "fear": ["scared", "frightened"],
    "surprise": ["amazed", "startled"],
    "sadness": ["crying", "gloomy"],
    "disgust": ["gross", "revolting"],
    "anger": ["mad", "outraged"],
    "anticipation": ["waiting", "expecting"],
    "hope": ["wishing", "optimistic"],
    "boredom": ["dull", "yawning"],
}
FILLER = "i was the my friend and today at work with very so it felt after that day".split()
SPECIAL = {"cls_token": "[CLS]", "pad_token": "[PAD]", "sep_token": "[SEP]", "unk_token": "[UNK]"}
WORDS = [*SPECIAL.values(), *FILLER, *(word for words in CUES.values() for word in words)]
ARCHITECTURES = ["bert", "roberta", "distilbert", "mpnet", "modernbert"]
FAST_SETTINGS = {"num_train_epochs": 2, "disable_tqdm": True, "bf16": False}


def build_tokenizer():
    vocabulary = {word: i for i, word in enumerate(WORDS)}
    backend = Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
    backend.normalizer = normalizers.Lowercase()
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    backend.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    return PreTrainedTokenizerFast(tokenizer_object=backend, **SPECIAL)


def build_encoder(architecture="bert"):
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        architecture,
        vocab_size=len(WORDS),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=64,
        initializer_range=0.1,
        **{"hidden_dim" if architecture == "distilbert" else "intermediate_size": 32},
        **{"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2},
        **({"cls_token_id": 0, "sep_token_id": 2} if architecture == "modernbert" else {}),
    )
    return AutoModel.from_config(config)


def save_encoder(directory, architecture="bert"):
    build_encoder(architecture).save_pretrained(directory)
    build_tokenizer().save_pretrained(directory)
    return str(directory)


def build_model(architecture="bert", **settings):
    settings = {"id2label": dict(enumerate("abc")), "num_heads": 3, "widths": (8, 4)} | settings
    return ProbingForSequenceClassification.from_encoder(build_encoder(architecture), **settings)


def build_corpus(size, seed=0, max_labels=1):
    rng, rows = random.Random(seed), []
    for row in range(size):
        labels = [list(CUES)[row % len(CUES)]]
        if max_labels > 1:
            labels = rng.sample(list(CUES)[:4], rng.randint(0, max_labels))
        words = rng.sample(FILLER, rng.randint(2, 5))
        words += [rng.choice(CUES[label]) for label in labels]
        rows.append((" ".join(words), ";".join(labels)))
    return pd.DataFrame(rows, columns=["text", "label"])


def add_ratings(table):
    """Each label has its own ratings, and dominance is on another scale than the others."""
    label_index = table["label"].map(list(CUES).index)
    return table.assign(
        neutral="no",
        pleasure=0.9 - label_index / 5,
        arousal=label_index % 2 / 2,
        dominance=100 + 10 * label_index,
    )


def build_neutral_table(size, seed=0):
    rng = random.Random(seed)
    texts = [" ".join(rng.sample(FILLER, rng.randint(3, 6))) for _ in range(size)]
    return pd.DataFrame({"text": texts, "neutral": "yes"})


def run_python(*arguments, processes=1, **options):
    """Run Python in a new process, or in several under torchrun."""
    launcher = ["-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={processes}"]
    if processes > 1:
        arguments = [*launcher, "--local-addr=127.0.0.1", *arguments]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else None
    options = {"capture_output": True, "text": True, "timeout": 600, "env": environment} | options
    process = subprocess.run([sys.executable, *map(str, arguments)], **options)
    assert process.returncode == 0, process.stderr
    return process
