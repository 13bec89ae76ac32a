"""The entry point of Inference Endpoints. Copied into saved directories."""

import json
from typing import Any

from transformers import pipeline


class EndpointHandler:
    """Answers requests with the `emotion-analysis` pipeline of the model directory.

    Args:
        path: Model directory.
    """

    def __init__(self, path: str = "") -> None:
        task: Any = "emotion-analysis"
        self.pipe = pipeline(task, model=path or ".", trust_remote_code=True)

    def __call__(self, data: dict[str, Any]) -> list[dict[str, Any]]:
        """Score the texts of one request.

        Args:
            data: `inputs` is a text or a list of texts. `parameters` holds any pipeline options.

        Returns:
            One JSON-serializable result per text.
        """
        texts = data["inputs"] if isinstance(data["inputs"], list) else [data["inputs"]]
        results = self.pipe(texts, **(data.get("parameters") or {}))
        return json.loads(json.dumps(results, default=lambda array: array.tolist()))
