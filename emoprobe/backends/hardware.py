"""The machine's processor, memory and GPU, with no import of torch where that is possible."""

import ctypes
import os
import platform
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

_GPU_DRIVERS = ("libcuda.so.1", "nvcuda.dll", "libamdhip64.so", "libze_loader.so.1")


def count_threads() -> int:
    """Select the thread count of the engine.

    Returns:
        `OMP_NUM_THREADS`, which launchers set per worker, or else the usable physical cores.
    """
    if (requested := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(requested):
        return int(requested)
    import psutil

    core_count = psutil.cpu_count(logical=False) or 1
    if hasattr(os, "sched_getaffinity"):
        return min(core_count, len(os.sched_getaffinity(0)))
    return core_count


@cache
def describe_processor() -> str:
    """Identify the processor.

    Returns:
        Its name, and on Linux its model number and instruction sets.
    """
    fields = ("model name", "cpu family", "model", "flags", "CPU part", "Features")
    try:
        lines = Path("/proc/cpuinfo").read_text().partition("\n\n")[0].splitlines()
    except OSError:
        return f"{platform.machine()} {platform.processor()}"
    return "\n".join(line for line in lines if line.partition(":")[0].strip() in fields)


def has_bf16() -> bool:
    """Test the processor for the bf16 instructions that torch uses.

    Returns:
        Whether Linux lists them. False on other systems.
    """
    return not {"avx512_bf16", "amx_bf16"}.isdisjoint(describe_processor().split())


def release_free_memory() -> None:
    """Return freed memory to the system. glibc keeps what lies between live allocations."""
    if sys.platform == "linux":
        with suppress(AttributeError):  # musl has no such function
            ctypes.CDLL(None).malloc_trim(0)


def has_accelerator() -> bool:
    """Test for a GPU. torch is imported only on a machine that has a GPU driver.

    Returns:
        Whether torch can use one.
    """
    if "torch" not in sys.modules and not _has_gpu_driver():
        return False
    import torch

    return torch.accelerator.is_available()


def _has_gpu_driver() -> bool:
    for library in _GPU_DRIVERS:
        with suppress(OSError):
            return bool(ctypes.CDLL(library))
    return (sys.platform, platform.machine()) == ("darwin", "arm64") or Path("/dev/kfd").exists()
