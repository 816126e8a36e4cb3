"""Serves the console's files, and the chart library from its installed package."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request, Response
from starlette.middleware.gzip import GZipMiddleware
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), microphone=(), geolocation=()",
    "Cache-Control": "no-cache",  # always revalidate, so that an upgrade never mixes old and new modules
}


class _HardenedFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def serve_console(app: FastAPI) -> None:
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers will not run
    pages = _HardenedFiles(directory=Path(__file__).with_name("static"))
    plotly = _HardenedFiles(packages=[("plotly", "package_data")])  # finds the folder without importing it

    async def index(request: Request) -> Response:
        return await pages.get_response("index.html", request.scope)

    app.add_route("/", index, include_in_schema=False)
    app.mount("/console/plotly", GZipMiddleware(plotly, compresslevel=1))
    app.mount("/console", pages)
