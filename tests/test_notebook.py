from pathlib import Path

import nbformat
import yaml
from nbclient import NotebookClient

import emoprobe

ROOT = Path(__file__).parents[1]


def test_notebook_draws_graph_wheel_and_pad():
    notebook = nbformat.read(ROOT / "examples/emotion_space.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600).execute(cwd=ROOT / "examples")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 3


def test_citation_has_package_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == emoprobe.__version__
