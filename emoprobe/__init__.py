"""Fine-grained emotion in text.

Importing this package loads neither torch nor transformers. The models and the pipeline task are
registered with transformers as soon as both packages are imported, in either order.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from emoprobe.errors import UserError
from emoprobe.utils.import_hooks import call_after_import

if TYPE_CHECKING:
    from emoprobe.configuration import NbsvmConfig, ProbingConfig
    from emoprobe.hub.engine_conversion import prepare_engine
    from emoprobe.hub.engine_pipeline import load
    from emoprobe.hub.push import push
    from emoprobe.hub.serialization import export
    from emoprobe.modeling_nbsvm import NbsvmForSequenceClassification
    from emoprobe.modeling_probing import ProbingForSequenceClassification
    from emoprobe.pipelines import EmotionPipeline
    from emoprobe.reporting import build_report
    from emoprobe.scoring import score_dataframe

__version__ = "0.1.0"
__all__ = [
    "EmotionPipeline",
    "NbsvmConfig",
    "NbsvmForSequenceClassification",
    "ProbingConfig",
    "ProbingForSequenceClassification",
    "UserError",
    "build_report",
    "export",
    "load",
    "prepare_engine",
    "push",
    "score_dataframe",
]
_EXPORT_MODULES = {
    "EmotionPipeline": "pipelines",
    "NbsvmConfig": "configuration",
    "NbsvmForSequenceClassification": "modeling_nbsvm",
    "ProbingConfig": "configuration",
    "ProbingForSequenceClassification": "modeling_probing",
    "build_report": "reporting",
    "export": "hub.serialization",
    "load": "hub.engine_pipeline",
    "prepare_engine": "hub.engine_conversion",
    "push": "hub.push",
    "score_dataframe": "scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _EXPORT_MODULES:
        raise AttributeError(f"module 'emoprobe' has no attribute {name!r}")
    return getattr(import_module(f"emoprobe.{_EXPORT_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


call_after_import("transformers", lambda: import_module("emoprobe.registration"))
