"""Static checks of the layers, the function names and the docstrings."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# From top to bottom. A module imports only from its own entry and from lower rows.
LAYERS = [
    "__main__",
    "run_scripts",
    "__init__ registration",
    "training scoring",
    "evaluation reporting",
    "hub analysis",
    "pipelines",
    "inference data",
    "backends",
    "modeling_probing modeling_nbsvm",
    "modeling_base tasks",
    "configuration text",
    "utils",
    "constants errors",
]
TORCH_MODULES = re.compile(
    r"emoprobe\.(configuration|modeling_\w+|pipelines|registration|training(\..+)?"
    r"|backends\.(pytorch|onednn|attention)"
    r"|hub\.(card|delta|handler|onnx_export|overrides|publish|push|pytorch_loading|remote_\w+"
    r"|engine_conversion|engine_graphs|serialization))"
)
VERBS = set(
    """
    add aggregate align annotate append apply assert attach average build calibrate call change
    check choose classify clean collect combine compare compute concatenate configure contains
    convert copy correct could count create declare decode deduplicate dequantize derive describe
    detect download draw drop embed encode enlarge escape estimate evaluate execute expand explain
    explode export extract factorize fail fetch fill find finish fit fold format generate get has
    hash import index infer inherits insert interpolate interrupt is iter join keep label list load
    lock make mark mask match matches measure merge multiply needs normalize open optimize pack pad
    parse partition perturb plot pool predict prepare preprocess print publish push quantize raise
    read record register reject release remove render repair replace require resample reserve
    resolve restore rewrite round run sample save score select send serialize set shift should
    simulate skip smooth sort split start strip submit summarize supports suppress swap sweep test
    time toggle tokenize trace train translate transpose truncate try unify validate wait wrap write
    """.split()
)
COMPOUND_VERBS = ("cross_validate", "fine_tune")
CONVENTIONAL_PREFIXES = ("from_", "to_", "on_", "do_")  # conversions and event handlers
EXEMPT_NAMES = {
    *("main", "forward", "backward", "postprocess", "log_message"),
    *("_forward", "_info", "_init_weights", "_sanitize_parameters"),  # overrides
    *("confusion_matrix", "emotion_graph", "emotion_hierarchy", "emotion_wheel", "pad_space"),
}


def parse_modules(*directories):
    return {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_bytes())
        for directory in directories
        for path in sorted((ROOT / directory).rglob("*.py"))
        if not path.is_relative_to(ROOT / "tests/saved")
    }


PACKAGE = parse_modules("emoprobe")


def iter_imports(node, include_functions):
    """Yield the absolute name of each imported module, except under TYPE_CHECKING."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield f"emoprobe.{node.module}" if node.level else node.module
    elif isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    elif include_functions or not isinstance(node, ast.FunctionDef):
        for child in ast.iter_child_nodes(node):
            yield from iter_imports(child, include_functions)


def get_layer_entry(module):
    return f"{module}.__init__".split(".")[1]


def has_decorator(function, pattern):
    return any(re.search(pattern, ast.unparse(each)) for each in function.decorator_list)


def test_modules_import_only_lower_layers():
    depths = {entry: depth for depth, row in enumerate(LAYERS) for entry in row.split()}
    violations = [
        (module, imported)
        for module, tree in PACKAGE.items()
        for imported in iter_imports(tree, include_functions=True)
        if imported.partition(".")[0] == "emoprobe"
        and get_layer_entry(imported) != get_layer_entry(module)
        and depths[get_layer_entry(imported)] <= depths[get_layer_entry(module)]
    ]
    assert violations == []


def test_only_torch_modules_import_torch_at_module_level():
    violations = [
        (module, imported)
        for module, tree in PACKAGE.items()
        if not TORCH_MODULES.fullmatch(module)
        for imported in iter_imports(tree, include_functions=False)
        if imported.partition(".")[0] in ("torch", "transformers", "accelerate", "peft")
        or TORCH_MODULES.fullmatch(imported)
    ]
    assert violations == []


@pytest.mark.parametrize("directory", ["emoprobe", "tests", "benchmarks"])
def test_function_names_start_with_verb(directory):
    """Add a missing verb to VERBS."""
    violations = [
        f"{module}.{node.name}"
        for module, tree in parse_modules(directory).items()
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
        and not (node.name.endswith("__") or node.name in EXEMPT_NAMES)
        and not has_decorator(node, "property|fixture")
        and not node.name.startswith((*COMPOUND_VERBS, *CONVENTIONAL_PREFIXES))
        and node.name.lstrip("_").partition("_")[0] not in VERBS
    ]
    assert violations == []


def iter_public_functions(tree):
    """Yield public functions and methods, except the overrides that a subclass summarizes."""
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            yield node
        elif isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            is_protocol = "Protocol" in map(ast.unparse, node.bases)
            for method in node.body:
                if isinstance(method, ast.FunctionDef) and not has_decorator(method, "property"):
                    docstring = ast.get_docstring(method) or ""
                    is_override = node.bases and not is_protocol and "\n" not in docstring
                    if not (is_override or docstring.startswith("See `")):
                        yield method


def find_missing_sections(function):
    docstring, signature = ast.get_docstring(function) or "", function.args
    parameters = [*signature.args, *signature.kwonlyargs, signature.vararg, signature.kwarg]
    names = {each.arg for each in parameters if each} - {"self", "cls", "_", "__"}
    expected = {name: rf"^    \**{name}: " for name in names}
    if ast.unparse(function.returns) not in ("None", "Iterator[None]"):
        expected["Returns"] = "^(Returns|Yields):"
    if any(isinstance(node, ast.Raise) for node in ast.walk(function)):
        expected["Raises"] = "^Raises:"
    return [key for key, pattern in expected.items() if not re.search(pattern, docstring, re.M)]


def test_public_docstrings_have_args_returns_and_raises():
    violations = {
        f"{module}.{function.name}": missing
        for module, tree in PACKAGE.items()
        for function in iter_public_functions(tree)
        if not function.name.startswith("_") and (missing := find_missing_sections(function))
    }
    assert violations == {}
