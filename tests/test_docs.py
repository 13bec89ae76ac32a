"""The manual's Python examples run, and print what the comment under each `print` says."""

import ast
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

from emoprobe.run_scripts.cli import COMMANDS

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"```python\n(.*?)```", re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if EXAMPLE.search(page.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_examples_print_documented_output(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    code = "\n".join(EXAMPLE.findall(page.read_text()))
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", code, re.MULTILINE)


def test_model_card_example_runs(trained):
    (code,) = EXAMPLE.findall((trained / "README.md").read_text())
    names = {}
    exec(code.replace("MODEL", str(trained)), names)
    assert names["pipe"]("so happy")["label"] == "Joy"


def test_reference_lists_exactly_the_command_options(command):
    helped = "".join(command(name, "--help", status=0).out for name in COMMANDS)
    offered = set(re.findall(r"^  (?:-\w(?: \w+)?, )?(--[\w-]+)", helped, re.MULTILINE))
    listed = set(re.findall(r"--[a-z][\w-]+", (ROOT / "docs/reference.md").read_text()))
    assert listed == offered | {"--version"}


def iter_documented_calls():
    """Yield the qualified name and the arguments of each call in the reference's Python table."""
    section = (ROOT / "docs/reference.md").read_text().partition("## Python")[2]
    module = None
    for prefix, name, arguments in re.findall(r"`(emoprobe[\w.]*\.)?(\w+)\((.*?)\)", section):
        module = prefix or module
        yield module + name, [each for each in arguments.split(", ") if each and each[0] != '"']


@pytest.mark.parametrize(("name", "arguments"), list(iter_documented_calls()))
def test_reference_matches_signature_and_docstring(name, arguments):
    target = pkgutil.resolve_name(name)
    parameters, docstring = inspect.signature(target).parameters, inspect.getdoc(target)
    has_kwargs = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    positional = [each for each in arguments if each.isidentifier()]
    assert positional == list(parameters)[: len(positional)]
    for argument in arguments:
        key, _, default = argument.lstrip("*").partition("=")
        assert key in parameters or has_kwargs
        assert re.search(rf"\b{key}[:`]", docstring), f"{name} does not document {key}"
        if default not in ("", "…"):
            actual = parameters[key].default
            assert getattr(actual, "name", actual) == ast.literal_eval(default)  # a Path by name
