"""Lazy imports and Auto class registration, each in a fresh interpreter."""

import json
import sys
from dataclasses import fields

import factories
import pytest
from transformers import TrainingArguments

from emoprobe import configuration, constants
from emoprobe.analysis.pad_models import PAD_MODELS
from emoprobe.run_scripts.cli import COMMANDS
from emoprobe.run_scripts.training_flags import list_trainer_fields
from emoprobe.training.recipes import RECIPES

RUN_COMMAND = """
import json, sys
preloaded = set(sys.modules)
from emoprobe.run_scripts.cli import main
try:
    status = main(sys.argv[1:])
except SystemExit as stop:
    status = stop.code
print(json.dumps([status, sorted(set(sys.modules) - preloaded)]))
"""
USE_AUTO_CLASSES = """
import sys
from transformers import AutoModelForSequenceClassification, pipeline
model = AutoModelForSequenceClassification.from_pretrained(sys.argv[1], trust_remote_code=False)
print(type(model).__module__, pipeline("emotion-analysis", model=sys.argv[1])("so happy")["label"])
"""
STARTUP_MODULES = {
    *("emoprobe", "emoprobe.constants", "emoprobe.errors", "emoprobe.data"),
    *("emoprobe.data.formats", "emoprobe.hub", "emoprobe.hub.bundled", "emoprobe.utils"),
    *("emoprobe.utils.distributed", "emoprobe.utils.files", "emoprobe.utils.import_hooks"),
}


@pytest.mark.parametrize(
    ("arguments", "expected_status"),
    [
        *((f"{name} --help", 0) for name in COMMANDS),
        ("--help", 0),
        ("--version", 0),
        ("predict --text a --unknown", 2),
        ("predict --text a -o out.csv", 2),
        ("analyze model -o out --valid valid.csv", 2),
        ("train data.csv -o out --recipe unknown", 2),
        ("train data.csv -o out --unknown", 2),
    ],
)
def test_help_and_option_errors_import_only_startup_modules(arguments, expected_status):
    output = factories.run_python("-c", RUN_COMMAND, *arguments.split()).stdout
    status, modules = json.loads(output.splitlines()[-1])
    unexpected = {
        name
        for name in set(modules) - STARTUP_MODULES
        if name.partition(".")[0] not in sys.stdlib_module_names
        and not name.startswith("emoprobe.run_scripts")
    }
    assert (status, unexpected) == (expected_status, set())


@pytest.mark.parametrize(
    "imports",
    [
        "import emoprobe",
        "import transformers, emoprobe",
        "import emoprobe.configuration",  # transformers is then imported from within emoprobe
        "import emoprobe, peft",  # or from within another library
    ],
)
def test_auto_classes_work_in_any_import_order(trained, imports):
    output = factories.run_python("-c", imports + USE_AUTO_CLASSES, trained).stdout
    assert output.split() == ["emoprobe.modeling_probing", "Joy"]


def test_constants_match_their_implementations():
    assert tuple(RECIPES) == constants.RECIPE_NAMES
    assert tuple(PAD_MODELS) == constants.PAD_METHODS
    for name in ("DEFAULT_LABEL_SET", "MULTI_LABEL", "POOLINGS"):
        assert getattr(constants, name) == getattr(configuration, name)


def test_parsed_trainer_fields_match_dataclass():
    assert list_trainer_fields() == {each.name for each in fields(TrainingArguments) if each.init}
