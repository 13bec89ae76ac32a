"""Deciding between the engine and torch, and between int8 and fp32."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from emoprobe.backends.hardware import describe_processor, has_accelerator, has_bf16
from emoprobe.backends.onnx_runtime import FP32, INT8
from emoprobe.constants import BACKEND_NAMES
from emoprobe.errors import UserError
from emoprobe.hub.engine_archive import EngineArchive, get_cache_path
from emoprobe.hub.engine_model import EngineModel, open_engine_model
from emoprobe.inference.predictor import Predictor
from emoprobe.utils.files import write_atomically

logger = logging.getLogger(__name__)

MIN_INT8_SPEEDUP = 1.2
BF16_SPEEDUP = 2.0  # of torch over the engine's fp32, on a processor with bf16 instructions
# Work is the text count times `layer_weight_count`, which is 85 million for a base encoder.
MIN_WORK_FOR_TORCH_IMPORT, MIN_WORK_FOR_CONVERSION = 1e11, 5e11


@dataclass(frozen=True)
class Engine:
    """A model that is loaded on the engine.

    Attributes:
        model: Its files.
        predictor: Runs it, with default options.
    """

    model: EngineModel
    predictor: Predictor


def load_engine(
    model: str | Path, backend: str, device: Any, text_count: int = 0, half_precision: bool = True
) -> Engine | None:
    """Load a model on the engine, unless torch is requested or is the better choice.

    Args:
        model: A bundled model's name, a directory or a Hub id.
        backend: One of `BACKEND_NAMES`.
        device: The requested device. None selects it automatically.
        text_count: Size of the job, which decides whether `auto` converts a model.
        half_precision: False loads fp32.

    Returns:
        The engine, or None for torch.

    Raises:
        UserError: If `backend` is unknown, or names the engine and that cannot run the model.
    """
    if backend not in BACKEND_NAMES:
        raise UserError(f"backend must be one of {', '.join(BACKEND_NAMES)}, got {backend!r}.")
    is_auto, is_cpu = backend == "auto", str(device) in ("None", "cpu", "-1")
    if backend == "torch" or (is_auto and (not is_cpu or (device is None and has_accelerator()))):
        return None
    if not is_cpu:
        raise UserError(f"backend={backend!r} runs on the CPU, got device={device!r}.")
    try:
        files = open_engine_model(model)
        archive = files.find_archive()
        if is_auto:
            is_small = text_count * files.layer_weight_count < MIN_WORK_FOR_CONVERSION
            if (not archive and is_small) or (half_precision and is_bf16_faster(files, text_count)):
                return None
        archive = archive or _convert_and_cache(files)
        use_int8 = backend == "onnx-int8" or (half_precision and _should_use_int8(files, archive))
        predictor: Any = files.build_predictor(archive, INT8 if use_int8 else FP32)
        predictor.backend.load_session(half_precision)
        return Engine(files, predictor)
    except Exception as error:  # ONNX Runtime and tokenizers raise direct subclasses of Exception
        if is_auto:
            logger.debug("The engine cannot run %s, so torch does: %s", model, error)
            return None
        if isinstance(error, UserError):
            raise
        raise UserError(f"backend={backend!r} cannot run {model}: {error!r}") from error


def is_bf16_faster(model: EngineModel, text_count: int) -> bool:
    """Test whether torch in bf16 would finish a job before the engine.

    Args:
        model: The model's files.
        text_count: Size of the job.

    Returns:
        True for a large job on a processor with bf16 instructions, unless int8 is as fast.
    """
    if text_count * model.layer_weight_count < MIN_WORK_FOR_TORCH_IMPORT or not has_bf16():
        return False
    archive = model.find_archive()
    return not (archive and _should_use_int8(model, archive) and get_int8_speedup() >= BF16_SPEEDUP)


def _should_use_int8(model: EngineModel, archive: EngineArchive) -> bool:
    return bool(
        archive.fidelity
        and archive.fidelity["is_faithful"]
        and get_int8_speedup() >= MIN_INT8_SPEEDUP
        and archive.fidelity["weights_digest"] == model.weights_digest
    )


@cache
def get_int8_speedup() -> float:
    """Measure int8 against fp32 once per processor, so that all runs select the same precision.

    Returns:
        The output of `measure_int8_speedup`.
    """
    path = get_cache_path(describe_processor(), ".txt")
    with suppress(OSError, ValueError):
        return float(path.read_text())
    from emoprobe.backends.operators import measure_int8_speedup

    speedup = measure_int8_speedup()
    with suppress(OSError), write_atomically(path) as temp_path:
        temp_path.write_text(str(speedup))
    return speedup


def _convert_and_cache(model: EngineModel) -> EngineArchive:
    from emoprobe.hub.engine_conversion import convert_model  # imports torch

    logger.info("Converting %s for ONNX Runtime. Later runs reuse the result.", model.source)
    archive = convert_model(model)
    try:
        archive.save(get_cache_path(archive.key, ".zip"))
    except OSError as error:
        logger.warning("The conversion was not cached: %s. EMOPROBE_CACHE sets the path.", error)
    return archive
