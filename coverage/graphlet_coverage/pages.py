"""Writes the index and a page for each source file."""

import base64
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import jinja2
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.token import STANDARD_TYPES

from .listing import Listing, branch_ratio, line_ratio
from .profile import Profile, is_cell

ASSETS = Path(__file__).with_name("assets")


def write_pages(profile: Profile, listings: list[Listing], folder: Path) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    cells = sum(map(is_cell, profile.tests))
    templates.globals.update(
        profile=profile,
        cells=cells,
        unit_tests=len(profile.tests) - cells,
        states=["run", "missing", "partial", "excluded"],
        page_name=page_name,
        line_ratio=line_ratio,
        branch_ratio=branch_ratio,
    )

    def render(template: str, name: str, **values: object) -> None:
        (folder / name).write_text(templates.get_template(template).render(values), "utf-8")

    render("index.html", "index.html", listings=listings)
    for listing in listings:
        render("file.html", page_name(listing), listing=listing, source=highlighted(listing.text))
    for name in ["axes.js", "tests.js", "index.js", "file.js"]:
        shutil.copyfile(ASSETS / name, folder / name)
    (folder / "style.css").write_text(
        (ASSETS / "style.css").read_text("utf-8") + _colours(), "utf-8"
    )
    (folder / "data.js").write_text(f"const DATA = {json.dumps(_data(profile, listings))};\n")


def page_name(listing: Listing) -> str:
    return listing.path.replace("/", "-") + ".html"


def highlighted(text: str) -> Iterator[Markup]:
    """Each line, as HTML."""
    line = Markup()
    for kind, token in get_lexer_by_name("cpp", stripnl=False).get_tokens(text.replace("\r", " ")):
        style = STANDARD_TYPES.get(kind, "")
        for index, piece in enumerate(token.split("\n")):
            if index > 0:
                yield line
                line = Markup()
            plain = style in ("", "n", "p", "w") or not piece
            line += (
                escape(piece)
                if plain
                else Markup('<span class="{}">{}</span>').format(style, piece)
            )


def _colours() -> str:
    def rules(style: str) -> str:
        return "\n".join(HtmlFormatter(style=style).get_token_style_defs("code"))  # type: ignore[no-untyped-call]

    schemes = {"light": "xcode", "dark": "github-dark"}
    return "".join(
        f"@media (prefers-color-scheme: {scheme}) {{\n{rules(style)}\n}}\n"
        for scheme, style in schemes.items()
    )


def _data(profile: Profile, listings: list[Listing]) -> dict[str, object]:
    """Lines that the same tests reach share one set, which is what keeps the report small."""
    sets: dict[int, int] = {}
    files = {
        listing.path: {
            n: sets.setdefault(line.tests, len(sets)) for n, line in listing.lines.items()
        }
        for listing in listings
    }
    packed = (bits.to_bytes((bits.bit_length() + 7) // 8, "little") for bits in sets)
    encoded = [base64.b64encode(bits).decode() for bits in packed]
    return {"tests": profile.tests, "sets": encoded, "files": files}
