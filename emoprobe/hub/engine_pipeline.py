"""`emoprobe.load`, and the pipeline that runs on the engine until its torch model is needed."""

import sys
from collections.abc import Sized
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from emoprobe.errors import UserError
from emoprobe.hub.bundled import BUNDLED, DEFAULT_MODEL
from emoprobe.hub.engine_loading import Engine, is_bf16_faster, load_engine
from emoprobe.inference.calls import STOCK_OPTIONS, PipelineCalls
from emoprobe.inference.predictor import OPTION_NAMES

ENGINES_PER_WORKER = 4


def load(model: str | Path = DEFAULT_MODEL, backend: str = "auto", **options: Any) -> Any:
    """Load a model as a pipeline.

    Args:
        model: A bundled model's name, a directory or a Hub id.
        backend: `onnx` is ONNX Runtime on the CPU, and `onnx-int8` forces its int8. `auto` is
            `onnx` for a bundled or converted model on a machine with no GPU, and otherwise `torch`.
        **options: As in `transformers.pipeline`. `revision`, `token`, `dtype`, `device_map`,
            `trust_remote_code`, `model_kwargs` and the cache options go to `from_pretrained`, and
            need torch. The others, such as `device` and `label_set`, go to `EmotionPipeline`.

    Returns:
        An `EmotionPipeline`, or an `EnginePipeline` that stands for one.

    Raises:
        UserError: If the model is missing or corrupt, has no such label set, or cannot run on
            `backend`.
        TypeError: If an option is unknown.
    """
    if torch_options := options.keys() - {*OPTION_NAMES, *STOCK_OPTIONS, "device"}:
        if backend not in ("auto", "torch"):
            raise UserError(f"backend={backend!r} does not take {min(torch_options)}.")
        backend = "torch"
    half_precision = options.get("half_precision") is not False
    if engine := load_engine(model, backend, options.get("device"), half_precision=half_precision):
        options.pop("device", None)
        return EnginePipeline(engine, backend, options)
    from emoprobe.hub import pytorch_loading

    return pytorch_loading.load(model, **options)


class _BackendReference:
    """Forwards to a back end that can be replaced under the predictors that already use it."""

    def __init__(self, target: Any) -> None:
        self.target = target

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # pickle looks these up before `target` is set
            raise AttributeError(name)
        return getattr(self.target, name)


class EnginePipeline(PipelineCalls):
    """A proxy of `EmotionPipeline` that scores texts without importing torch.

    Any other attribute, such as `model` or `save_pretrained`, loads the torch pipeline. That then
    scores all later texts, so that results follow every change to its weights.

    Args:
        engine: The loaded model.
        backend: The `backend` that was requested.
        options: The options of `EmotionPipeline`.
    """

    def __init__(self, engine: Engine, backend: str, options: dict[str, Any]) -> None:
        reference: Any = _BackendReference(engine.predictor.backend)
        stock_options, predictor_options = self._split_options(options)
        predictor = replace(engine.predictor, backend=reference)
        vars(self).update(
            predictor=predictor.replace_options(**predictor_options),
            _preprocess_params=stock_options,
            _files=engine.model,
            _backend_name=backend,
            _options=options,
            _torch_pipeline=None,
        )
        self._check_function(stock_options.get("function_to_apply"), self.label_set)

    def __call__(self, inputs: Any, *args: Any, **options: Any) -> Any:
        """See `PipelineCalls.__call__`."""
        is_collection = isinstance(inputs, Sized) and not isinstance(inputs, str | bytes)
        if is_collection and options.get("half_precision") is not False:
            self.select_backend(len(inputs))
        return super().__call__(inputs, *args, **options)

    def select_backend(self, text_count: int) -> None:
        """Under `auto`, change to torch if its bf16 would finish a job sooner.

        Args:
            text_count: Size of the job.
        """
        is_allowed = self._backend_name == "auto" and self.predictor.half_precision
        can_switch = self._torch_pipeline is None and not self._files.has_changed()
        if is_allowed and can_switch and is_bf16_faster(self._files, text_count):
            self._load_torch_pipeline()

    def _load_torch_pipeline(self) -> Any:
        if self._torch_pipeline is None:
            from emoprobe.hub import pytorch_loading

            self._files.require_unchanged()
            source, options = self._files.source, self._options
            if not isinstance(source, Path):  # a Hub id, whose snapshot is named by its commit
                options = options | {"revision": self._files.directory.name}
            pipe = pytorch_loading.load(source, device="cpu", **options)
            reference: Any = self.predictor.backend
            reference.target = pipe.predictor.backend
            vars(self).update(_torch_pipeline=pipe, predictor=pipe.predictor)
        return self._torch_pipeline

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # libraries and notebooks probe for such names
            raise AttributeError(name)
        return getattr(self._load_torch_pipeline(), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._load_torch_pipeline(), name, value)
        vars(self)["predictor"] = self._torch_pipeline.predictor

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Makes `isinstance(pipe, EmotionPipeline)` true once that class is imported."""
        return getattr(sys.modules.get("emoprobe.pipelines"), "EmotionPipeline", EnginePipeline)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        if self._torch_pipeline is not None:  # its weights may differ from the files
            return _get_pipeline, (self._torch_pipeline,)
        source = self._files.source
        name = source.name if Path(source).parent == BUNDLED and isinstance(source, Path) else None
        model = (name, None if name else source, self._files.fingerprint)
        return _restore_pipeline, (model, self._backend_name, self._options)


def _get_pipeline(pipe: Any) -> Any:
    return pipe


def _restore_pipeline(model: tuple[Any, ...], backend: str, options: dict[str, Any]) -> Any:
    engine_backend = "onnx" if backend == "auto" else backend
    half_precision = options.get("half_precision") is not False
    engine = _load_shared_engine(*model, engine_backend, half_precision)
    return EnginePipeline(engine, backend, options)


@lru_cache(ENGINES_PER_WORKER)
def _load_shared_engine(
    bundled_name: str | None, source: Any, fingerprint: str, backend: str, half_precision: bool
) -> Any:
    """Load a model once per process, however many tasks unpickle it."""
    source = BUNDLED / bundled_name if bundled_name else source
    engine: Any = load_engine(source, backend, "cpu", half_precision=half_precision)
    if engine.model.fingerprint != fingerprint:
        raise UserError(f"{source} is not the model that was pickled. Load it again.")
    return engine
