import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("path", "media_type"),
    [
        ("/", "text/html"),
        ("/console/main.js", "text/javascript"),
        ("/console/styles/base.css", "text/css"),
        ("/console/plotly/plotly.min.js", "text/javascript"),
    ],
)
def test_every_file_comes_under_a_strict_policy(server, path, media_type):
    headers = server.http.head(path).raise_for_status().headers
    policy = dict(rule.split(" ", 1) for rule in headers["content-security-policy"].split("; "))

    assert set(policy.values()) == {"'none'", "'self'"}
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert headers["content-type"].startswith(media_type)
    assert (headers["x-content-type-options"], headers["cache-control"]) == ("nosniff", "no-cache")


@pytest.mark.parametrize("path", ["%2e%2e/serving.py", "plotly/%2e%2e/__init__.py", "nothing.js", "%00"])
def test_nothing_else_is_served(server, path):
    assert server.http.get(f"/console/{path}").status_code == 404


def test_the_python_side_of_the_chart_library_is_never_imported():
    script = (
        "import sys, fastapi; from eigenwatch.console.serving import serve_console; "
        "serve_console(fastapi.FastAPI()); sys.exit('plotly' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
