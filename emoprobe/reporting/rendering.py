"""HTML rendering. All values are escaped except the generated SVG figures."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from emoprobe.reporting.quotes import truncate_text
from emoprobe.utils.files import write_atomically


def load_script(name: str) -> dict[str, str]:
    """Load a static script. No data enters a script, and the page's policy allows only this one.

    Args:
        name: File name in `templates/`.

    Returns:
        Its `source`, and its `digest` for the Content Security Policy.
    """
    source = (files("emoprobe.reporting") / "templates" / name).read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
    return {"source": source, "digest": f"sha256-{digest}"}


def write_page(path: Path, template: str, **content: Any) -> None:
    """Render a template and write it atomically.

    Args:
        path: Path of the file.
        template: File name in `templates/`.
        **content: Template variables.
    """
    with write_atomically(path) as temp_path:
        page = _create_environment().get_template(template).render(**content)
        temp_path.write_text(page, encoding="utf-8", errors="replace")


@cache
def _create_environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("emoprobe.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.loopcontrols"],
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "cell": _format_cell,
        "percent": "{:.1%}".format,
        "count": "{:,.0f}".format,
        "share": _format_share,
        "points": lambda difference: _format_signed(100 * difference, 0),
        "signed": _format_signed,
        "name": truncate_text,
        "records": lambda frame: frame.to_dict("records"),
    }
    templates.tests["missing"] = pd.isna
    return templates


def _format_cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "" if value != value else f"{value:.3f}"
    return value


def _format_share(share: float) -> str:
    """Round to a whole percentage, but never to none or all."""
    if 1e-9 < share < 0.005 or 0.995 <= share < 1 - 1e-9:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def _format_signed(value: float, decimals: int = 2) -> str:
    return f"{value:+z.{decimals}f}".replace("-", "−")
