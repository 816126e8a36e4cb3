"""A table and its options in one multipart form."""

import json

from eigenwatch.demo.plant import TAGS, Reactor
from tests.harness import ok, refusal, stamp, table

FILE = ("normal.json", json.dumps(table(Reactor(seed=1).run(400))))


def test_the_fields_of_a_form_add_to_the_query(server):
    first, second, *rest = TAGS
    periods = [f"{stamp(10)}/{stamp(29)}", f"{stamp(900)}/{stamp(999)}"]
    reply = server.http.post(
        f"{server.unit().path}/models",
        params={"method": "pca", "exclude": first},
        data={"exclude": second, "omit": periods},
        files={"file": FILE},
    )
    card = ok(reply, 201)
    assert (card["method"], card["tags"], card["rows"]) == ("pca", rest, 380)
    assert [period["rows"] for period in card["omitted"]] == [20, 0]


def test_a_bad_form_is_refused(server):
    def refused(**request):
        return refusal(server.http.post(f"{server.unit().path}/models", **request), 422)

    assert "`alfa` is an unknown option" in refused(data={"alfa": "0.1"}, files={"file": FILE})
    assert "one file" in refused(files={"a": FILE, "b": FILE})
    assert "empty" in refused(files={"method": (None, "pca")})
    for kind in ("multipart/form-data", "multipart/form-data; boundary=x"):
        assert "form cannot be read" in refused(content=b"A,B\n1,2", headers={"Content-Type": kind})
