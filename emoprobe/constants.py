"""Option values that the command line needs before it imports any third-party library."""

# `configuration.py` repeats these three, because it is copied into saved model directories.
DEFAULT_LABEL_SET = "default"
MULTI_LABEL = "multi_label_classification"
POOLINGS = ("cls", "pooler", "mean")

BACKEND_NAMES = ("auto", "onnx", "onnx-int8", "torch")
RECIPE_NAMES = ("default", "guo-choi", "few-shot", "nbsvm", "aroyehun-gelbukh")
PAD_METHODS = ("gaussian-process", "perceptron")

SPLIT_NAMES = {"train": ("train",), "valid": ("valid", "validation", "dev"), "test": ("test",)}
THRESHOLD_METHODS = ("rate", "expected-f1", "f1")
OTHER_LABELS = "*"
PAPER_SHAPES = ((128, 64, 32), (64, 32), (32,), ())
PAPER_HEADS = (2, 4, 8, 16, 32, 64)
PAPER_SEEDS = (1, 2, 3)
