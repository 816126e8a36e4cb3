import io
import re

import pandas as pd
import pytest
from matplotlib import dates, rc_context

from eigenwatch import notebook
from eigenwatch.domain.errors import InvalidError
from tests.notebook.plant import eventful, normal

pytestmark = pytest.mark.usefixtures("pyplot")


def test_the_control_chart_has_the_scores_the_limits_and_the_alarm_at_its_time(model):
    failure = ("2024-03-05 02:00", "2024-03-05 03:00")
    results = notebook.backtest(model, eventful("Asia/Tokyo"), failures=[failure])
    _, spe, strip = results.plot()

    line, limit = spe.lines
    assert line.get_ydata().tolist() == results.rows["spe"].to_pylist()
    assert set(limit.get_ydata()) == {model.limits["spe"]}
    lanes = dict(zip((label.get_text() for label in strip.get_yticklabels()), strip.collections, strict=True))
    assert list(lanes) == ["failure", "process alarm", "sensor alarm"]
    (bar,) = lanes["process alarm"].get_paths()
    assert dates.num2date(bar.vertices[:, 0].min()) == pd.Timestamp("2024-03-05 02:04", tz="Asia/Tokyo")
    assert "04:00" in [label.get_text() for label in strip.get_xticklabels()]  # and not the hours of UTC


def test_a_tags_name_stays_text():
    names = {"PI-111": r"cost $\nonsense$"}
    model = notebook.train(normal().rename(columns=names), method="pca")
    results = notebook.backtest(model, eventful().rename(columns=names))
    axes = results.plot_contributions()

    with rc_context({"svg.fonttype": "none"}):
        axes.figure.savefig(picture := io.StringIO(), format="svg")
    assert names["PI-111"] in re.findall(r">([^<]+)</text>", picture.getvalue())
    shares = [each["share"] for each in results.reply["alarms"][0]["contributions"]]
    assert [bar.get_width() for bar in axes.patches] == shares


def test_nothing_to_draw_is_said_in_words(client, monitor):
    history = client.history(monitor)
    with pytest.raises(InvalidError, match="no scores"):
        history.plot()
    with pytest.raises(InvalidError, match="there are 0 alarms"):
        history.plot_contributions()


def test_rows_without_times_are_drawn_by_the_frames_own_numbers(model):
    results = notebook.backtest(model, eventful().reset_index(drop=True)[50:])
    assert results.plot(100, 150)[-1].get_xlim() == (100, 150)
    assert results.plot_contributions().get_title() == "Process alarm at row 124"
