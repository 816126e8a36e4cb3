"""How the ablation picks the figure that suffers, and what work it may skip."""

from benchmarks.scorecard.ablation import worst
from benchmarks.scorecard.battery import Figure
from benchmarks.scorecard.varying import Memo, changed, present_values
from eigenwatch_models import constants


def test_the_figure_that_worsens_by_the_most_steps_is_named():
    def figures(caught, false):
        return {"caught": Figure(caught, -5), "false": Figure(false, 0.2)}

    usual = figures(90, 0.5)
    assert worst(usual, figures(80, 1.1)) == "false 0.5 → 1.1"
    assert worst(usual, figures(70, 1.1)) == "caught 90 → 70"
    assert worst(usual, figures(100, 0.6)) == "nothing notable"
    assert worst(usual, usual) == "no change"


def test_work_is_done_again_only_if_a_constant_that_it_read_has_changed():
    (read, value), (other, _), *_ = present_values().items()
    memo, seen = Memo(), []

    def work():
        seen.append(getattr(constants, read))
        return seen[-1]

    assert memo.recall("key", work) == value
    with changed(other, -1):
        assert memo.recall("key", work) == value
    with changed(read, -1):
        assert memo.recall("key", work) == -1
    assert memo.recall("key", work) == getattr(constants, read) == value
    assert seen == [value, -1]
