"""Registers the models and the pipeline task with transformers, as a side effect of import."""

from pathlib import Path
from types import FunctionType
from typing import Any

from transformers import AutoConfig, AutoModelForSequenceClassification, pipelines

from emoprobe.configuration import TASK, NbsvmConfig, ProbingConfig
from emoprobe.hub.bundled import DEFAULT_MODEL, resolve_model_path
from emoprobe.hub.overrides import add_private_push, load_pretrained, push_to_hub, save_model
from emoprobe.modeling_nbsvm import NbsvmForSequenceClassification
from emoprobe.modeling_probing import ProbingForSequenceClassification
from emoprobe.pipelines import EmotionPipeline


def _register_model(config_class: Any, model_class: Any) -> None:
    AutoConfig.register(config_class.model_type, config_class)
    AutoModelForSequenceClassification.register(config_class, model_class)
    # Adds `auto_map` to saved configs, for `trust_remote_code=True`.
    config_class.register_for_auto_class()
    model_class.register_for_auto_class("AutoModelForSequenceClassification")
    # The installed pipeline is used instead of a directory's copy, which would need that flag.
    config_class.custom_pipelines = {}
    # Attached here, because the copied modeling code cannot import the rest of the package.
    model_class.save_pretrained = add_private_push(save_model)
    model_class.push_to_hub = push_to_hub


def _register_pipeline(pipeline_class: Any) -> None:
    pipeline_class.save_pretrained = add_private_push(pipeline_class.save_pretrained)
    pipeline_class.push_to_hub = push_to_hub
    pipelines.PIPELINE_REGISTRY.register_pipeline(
        TASK, pipeline_class, pt_model=AutoModelForSequenceClassification, type="text"
    )


def _register_bundled_models(factory: Any, model_class: Any) -> None:
    """Make `transformers.pipeline` resolve bundled names, and default to one for `TASK`.

    It offers no hook before it sends `model` to the Hub. Its code object is replaced, so that the
    change also reaches callers who imported the function before they imported emoprobe.
    """
    original = FunctionType(factory.__code__, factory.__globals__, argdefs=factory.__defaults__)
    original.__kwdefaults__ = factory.__kwdefaults__

    def create_pipeline(task: Any = None, model: Any = None, *args: Any, **kwargs: Any) -> Any:
        if isinstance(model, str) and isinstance(path := resolve_model_path(model), Path):
            task, model = task or TASK, path
        elif model is None and task == TASK:
            model = DEFAULT_MODEL
        return original(task, model, *args, **kwargs)

    factory.__code__ = (lambda *args, _create, **kwargs: _create(*args, **kwargs)).__code__
    factory.__defaults__, factory.__kwdefaults__ = None, {"_create": create_pipeline}
    factory.__wrapped__ = original  # for `inspect.signature`
    model_class.from_pretrained = classmethod(load_pretrained)


_register_model(ProbingConfig, ProbingForSequenceClassification)
_register_model(NbsvmConfig, NbsvmForSequenceClassification)
_register_pipeline(EmotionPipeline)
_register_bundled_models(pipelines.pipeline, ProbingForSequenceClassification)
