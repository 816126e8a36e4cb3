from eigenwatch.demo.plant import Reactor
from tests.harness import table


def test_a_candidate_is_trained_listed_dismissed_and_promoted(eigenwatch, server):
    unit = server.trained()
    assert "no samples" in eigenwatch("retrain", unit.name).error
    unit.send(table(Reactor(seed=2).run(1200)))
    assert f"eigenwatch promote {unit.name} 2" in eigenwatch("retrain", unit.name).text
    assert f"{unit.name}: Version 2 is offered" in eigenwatch("candidates").text
    assert eigenwatch("candidates", unit.name, "--json").json == unit.get("candidate")
    assert "dismissed" in eigenwatch("dismiss", unit.name).text
    assert "No candidate waits" in eigenwatch("candidates", unit.name).error
    assert "is live" in eigenwatch("promote", unit.name, 2).text
    assert unit.get()["active_version"] == 2
