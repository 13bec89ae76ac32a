"""The report on a model: tables, figures and one HTML page."""

from importlib.metadata import version
from pathlib import Path

from emoprobe.analysis.norms import load_paper_norms
from emoprobe.analysis.plots.canvas import render_figure
from emoprobe.analysis.suite import AnalysisSuite
from emoprobe.data.io import write_frame
from emoprobe.reporting.rendering import write_page

ANALYSES = ("graph", "hierarchy", "wheel", "pad", "confusion")
FILE_NAMES = (
    *(f"{name}.{extension}" for name in ANALYSES for extension in ("csv", "svg", "png")),
    *("graph.graphml", "pad-3d.svg", "pad-3d.png", "pad-error.csv", "report.html"),
)


def write_model_report(suite: AnalysisSuite, directory: Path) -> None:
    """Write every available analysis, after removing the files of an earlier report.

    Args:
        suite: The analyses.
        directory: Output directory.
    """
    results = {name: getattr(suite, name) for name in ANALYSES}
    directory.mkdir(parents=True, exist_ok=True)
    for name in FILE_NAMES:
        (directory / name).unlink(missing_ok=True)

    figures = {}
    for name, result in results.items():
        if result is not None:
            table = result.annotate_dyads() if name == "wheel" else result.table
            if name == "confusion":
                table = table.reset_index(names="gold", allow_duplicates=True)
            write_frame(directory / f"{name}.csv", table)
            figures[name] = render_figure(result.plot(), directory / name)
    if suite.graph:
        suite.graph.write_graphml(directory / "graph.graphml")
    if suite.pad:
        write_frame(directory / "pad-error.csv", suite.pad.get_errors())
        figures["pad-3d"] = render_figure(suite.pad.plot_3d(), directory / "pad-3d")
    write_page(
        directory / "report.html",
        "model.html",
        suite=suite,
        figures=figures,
        about=suite.runs[0].about,
        published_norms=suite.norms is None or suite.norms.equals(load_paper_norms()),
        version=version("emoprobe"),
    )
