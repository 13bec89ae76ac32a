"""The code in a model directory, where only transformers and torch are installed."""

import ast
import json
import os
import sys
from configparser import ConfigParser
from fnmatch import fnmatch
from pathlib import Path

import factories
import pytest

import emoprobe
from emoprobe import configuration
from emoprobe.hub.remote_code import CODE_PATTERNS, build_remote_code

TRANSFORMERS_DEPENDENCIES = {"numpy", "regex", "tokenizers", "torch", "tqdm", "transformers"}
TEXTS = ["so happy today\ni was very scared", "it was that day", "", "N/A", "happy " * 200]
READER = """
import json, runpy, sys
directory, output, blocked, texts = *sys.argv[1:3], *map(json.loads, sys.argv[3:])
sys.modules.update(dict.fromkeys(blocked))
from transformers import pipeline
pipe = pipeline("emotion-analysis", "me/probing", trust_remote_code=True)
handler = runpy.run_path(f"{directory}/handler.py")["EndpointHandler"](directory)
stock = pipeline("text-classification", "me/probing", trust_remote_code=True)
pipe.save_pretrained(output)
pipe.push_to_hub("me/pipeline-copy")
pipe.model.save_pretrained(f"{output}-model", push_to_hub=True, repo_id="me/model-copy")
print(json.dumps({
    "pipeline": pipe(texts, by="sentence"),
    "copy": pipeline("emotion-analysis", output, trust_remote_code=True)(texts, by="sentence"),
    "handler": handler({"inputs": texts, "parameters": {"top_k": 2}}),
    "stock": stock(texts[0])[0]["score"],
}))
"""


def round_floats(value):
    return json.loads(json.dumps(value), parse_float=lambda number: round(float(number), 3))


@pytest.fixture
def files():
    return build_remote_code(emoprobe.ProbingForSequenceClassification)


def test_remote_code_imports_only_transformers_dependencies(files):
    imported = set()
    for name, source in files.items():
        assert any(fnmatch(name, pattern) for pattern in CODE_PATTERNS)
        for node in ast.walk(ast.parse(source)) if name.endswith(".py") else ():
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.level:
                assert f"{node.module}.py" in files
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    assert imported - sys.stdlib_module_names <= TRANSFORMERS_DEPENDENCIES


def test_requirements_are_dependencies_of_package(files):
    (setup := ConfigParser()).read(Path(__file__).parents[2] / "setup.cfg")
    dependencies = setup["options"]["install_requires"]
    assert configuration.TRANSFORMERS_REQUIREMENT in dependencies
    for requirement in files["requirements.txt"].splitlines():
        assert f"\n{requirement.partition('>=')[0]}>=" in dependencies


def test_old_transformers_error_names_minimum_version(monkeypatch, trained):
    monkeypatch.setattr("importlib.metadata.version", lambda _: "4.57.6")
    with pytest.raises(ImportError, match=configuration.TRANSFORMERS_REQUIREMENT):
        exec((trained / "configuration.py").read_text(), {})
    assert configuration.TRANSFORMERS_REQUIREMENT in (trained / "README.md").read_text()


def test_reader_without_emoprobe_gets_full_result(hub, with_readouts, nbsvm, files, tmp_path):
    emoprobe.push(with_readouts, "me/probing")
    optional = [line.partition(">=")[0] for line in files["requirements.txt"].splitlines()[1:]]
    arguments = [json.dumps(["emoprobe", "cachetools", *optional]), json.dumps(TEXTS)]
    environment = os.environ | {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "home")}
    environment |= {"HF_HUB_DISABLE_XET": "1"}
    process = factories.run_python(
        "-c", READER, nbsvm, tmp_path / "copy", *arguments, env=environment
    )
    results, pipe = round_floats(json.loads(process.stdout)), emoprobe.load(with_readouts)
    expected = round_floats(pipe(TEXTS, by="sentence"))
    assert results["pipeline"] == results["copy"] == expected
    assert "neutral" in [result["label"] for result in expected]
    assert results["handler"] == round_floats(emoprobe.load(nbsvm)(TEXTS, top_k=2))
    assert 0 < results["stock"] <= 1
    assert [repository["private"] for repository in hub.repositories.values()] == [True] * 3
