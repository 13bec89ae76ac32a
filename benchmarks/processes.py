"""Timing whole `emoprobe` processes, and a model so tiny that all else dominates the time."""

import re
import subprocess
import sys
import time
from pathlib import Path

import emoprobe
from emoprobe.run_scripts.cli import main

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TINY = {
    "hidden_size": 12,
    "intermediate_size": 12,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
}


def save_tiny_model(directory: Path) -> Path:
    # Imported here, because this script is also the process that is measured.
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    encoder = AutoModel.from_config(AutoConfig.from_pretrained(ENCODER, **TINY))
    labels = {i: f"label{i}" for i in range(32)}
    model = emoprobe.ProbingForSequenceClassification.from_encoder(encoder, id2label=labels)
    model.save_pretrained(directory)
    AutoTokenizer.from_pretrained(ENCODER).save_pretrained(directory)
    return directory


def run_command(*arguments: object) -> tuple[float, float]:
    """The seconds and peak megabytes of a whole `emoprobe` process."""
    start = time.perf_counter()
    command = [sys.executable, __file__, *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, float(finished.stdout.split()[-1])


def measure_peak_megabytes() -> float:
    """Of this process. A child's ru_maxrss would start at its parent's. Linux only."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


if __name__ == "__main__":
    status = main()
    print(measure_peak_megabytes())
    sys.exit(status)
