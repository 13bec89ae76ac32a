"""A post-import hook, which defers work until another package is imported."""

import sys
from collections.abc import Callable
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def call_after_import(package: str, callback: Callable[[], object]) -> None:
    """Call `callback` once `package` is imported, or immediately if it already is.

    Args:
        package: Name of a top-level package.
        callback: Called once, when no emoprobe module is partially initialized, so that it can
            import any of them.
    """
    if package in sys.modules:
        callback()
    else:
        sys.meta_path.insert(0, _PostImportFinder(package, callback))


class _PostImportFinder:
    """Delegates to the finders after it, and wraps the loaders that they return."""

    def __init__(self, package: str, callback: Callable[[], object]) -> None:
        self.package, self.callback, self.import_depth = package, callback, 0

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != self.package and not name.startswith("emoprobe."):
            return None
        finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (
            each.find_spec(name, path, target) for each in finders if hasattr(each, "find_spec")
        )
        spec: Any = next(filter(None, specs), None)
        if spec and spec.loader:
            spec.loader.exec_module = partial(self._execute_module, spec.loader.exec_module)
        return spec

    def _execute_module(self, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        self.import_depth += 1
        try:
            execute(module)
        finally:
            self.import_depth -= 1
        if not self.import_depth and self.package in sys.modules and self in sys.meta_path:
            sys.meta_path.remove(self)
            self.callback()
