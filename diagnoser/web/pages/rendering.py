"""Renders templates. Every address is relative, so that a proxy may serve the pages under any prefix."""

import zlib
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from diagnoser.catalogue import CAUSES
from diagnoser.domain import SEVERITIES
from diagnoser.phrases import counted
from diagnoser.settings.daemon import MAX_QUESTION_CHARACTERS
from diagnoser.web.pages import formats
from diagnoser.web.pages.figures.chart import chart
from diagnoser.web.pages.figures.passages import passages

STATIC = Path(__file__).parent / "static"


def link(path: str, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"./{path}?{query}" if query else f"./{path}"


def here(request: Request) -> str:
    query = request.scope["query_string"].decode("latin-1")
    return quote(request.scope["path"][1:]) + (f"?{query}" if query else "")


def redirect(request: Request, target: str) -> Response:
    return RedirectResponse(_top(request) + target, 303)


def render(request: Request, template: str, status: int = 200, /, **context: object) -> Response:
    page = templates().get_template(template)
    visitor, fleet = request.state.visitor, request.app.state.daemon.fleet
    names, chosen = list(fleet.members), request.query_params.get("cluster", "")
    shared = {
        "top": _top(request),
        "here": here(request),
        "visitor": visitor,
        "may_write": bool(visitor and visitor.may("write")),
        # With one cluster, no page mentions clusters. With several, `cluster` is the one that the page is about.
        "fleet": names if len(names) > 1 else [],
        "cluster": chosen if chosen in names else "",
        "lone_cluster": names[0] if len(names) == 1 else "",
    }
    return HTMLResponse(page.render(shared | context), status)


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=formats.visible,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= formats.FILTERS | {"counted": counted}
    environment.tests["web_address"] = formats.host
    environment.globals |= {
        "link": link,
        "static": _static,
        "chart": chart,
        "passages": passages,
        "CAUSES": CAUSES,
        "SEVERITIES": SEVERITIES,
        "MAX_QUESTION_CHARACTERS": MAX_QUESTION_CHARACTERS,
    }
    for name in environment.list_templates():  # so that no visitor waits for the compiler
        environment.get_template(name)
    return environment


def _top(request: Request) -> str:
    path: str = request.scope["path"]
    return "../" * (path.count("/") - 1) or "./"


@cache
def _static(name: str) -> str:
    """The address changes with the file, so that no browser keeps an old one past an upgrade."""
    return link(f"static/{name}", v=f"{zlib.crc32((STATIC / name).read_bytes()):x}")
