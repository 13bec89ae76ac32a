import json
import os
import shutil
from pathlib import Path

import factories

ROOT = Path(__file__).parents[1]


def test_installed_package_runs_outside_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "emoprobe", source / "emoprobe")
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    factories.run_python(
        "-m", "pip", "install", "--no-deps", "--no-compile", "--target", site, source
    )

    def list_files(package):
        paths = (path for path in package.rglob("*.*") if path.suffix != ".pyc")
        return {path.relative_to(package) for path in paths}

    assert list_files(site / "emoprobe") == list_files(ROOT / "emoprobe")

    def run_installed(*arguments):
        process_options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
        return factories.run_python("-m", "emoprobe", *arguments, **process_options).stdout

    printed = run_installed("predict", "--model", "emotion-small", "--text", "Thank you so much!")
    assert json.loads(printed)["label"] == "grateful"
    run_installed("analyze", "emotion-small", "-o", "analysis")
    assert (tmp_path / "analysis" / "wheel.png").exists()
