"""What the loop reads and writes: for M modes, m tags, k statistics, q outputs and windows of d cells."""

from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiling import (
    FlagMatrix,
    FlagVector,
    IndexMatrix,
    IndexVector,
    Matrices,
    Matrix,
    Vector,
    compiled,
    inlined,
    records,
)

MODE = np.dtype(
    [
        ("lags", np.intp),
        ("averaged", np.intp),  # how many coordinates the smoother averages
        ("longest", np.intp),  # rows that a transition may last; 0 for any other mode
        ("follows", np.intp),  # whether a level learns from rows in this mode
        ("key", np.intp),  # in `measuring.NONLINEAR`; 0 for a linear method
        ("half_life", np.float64),  # of the smoother; 0 without one
        ("memory_at", np.intp),  # where its lags and averages start in a level's memory
        ("axes_at", np.intp),  # where these start in `Plan.weights`
        ("axes", np.intp),
        ("regression_at", np.intp),
        ("starts_at", np.intp),  # where its own begin in each of the `Tables`
        ("gaps_at", np.intp),
    ]
)
# A statistic's panels in `Plan.weights`. A complement holds the few directions that the statistic leaves out.
PRODUCT = np.dtype([(name, np.intp) for name in ("at", "height", "width", "is_complement")])
HEAD = np.dtype(
    [
        ("severity", np.float64),  # this and the next four are sums over the present block
        ("exceeded", np.intp),
        ("scorable", np.intp),
        ("switches", np.intp),  # of mode
        ("idle", np.intp),
        ("is_waiting", np.intp),  # whether the block before is to be learnt
        ("mode", np.intp),  # of the last row
        ("home", np.intp),  # the last mode that a row fitted, not counting transitions
        ("astray", np.intp),  # rows since
        ("travelled", np.intp),  # whether one of those was away from every mode, in several tags
    ]
)
HEAD_CELLS = HEAD.itemsize // 8


class Plan(NamedTuple):
    """A model's modes."""

    modes: Annotated[NDArray[Any], records(MODE, 1)]
    products: Annotated[NDArray[Any], records(PRODUCT, 2)]  # (M, k)
    weights: Vector
    scalers: Matrices  # (M, 3, m): the centre, the scale and its inverse
    smoothers: Matrices  # (M, 3, k): the start, the ceiling and the cap
    heights: Matrices  # (M, 2, k): the first mode's limits over its own, and ln(alarm limit / limit)
    limits: Vector  # (k,)
    fewest: int  # tags of a row that is scorable


class Tables(NamedTuple):
    """For missing cells; `gaps.py` says what they hold. Each is empty until the loop has asked for it."""

    starts: Vector
    gaps: Vector


class Sizes(NamedTuple):
    modes: int
    tags: int
    statistics: int
    outputs: int
    depth: int  # samples in the longest window
    widest: int  # of the products


class Rules(NamedTuple):
    """How the levels behave, and the values in `constants.py` of these names."""

    half_life: float  # of the baseline; 0 if it never moves
    stacks: bool
    block: int
    off: float
    settling: int
    settled_half_life: float
    slack: float
    relaxing: float
    least_severity: float
    away: float
    share_of_tags: float


class Level(NamedTuple):
    """Views of one row of a state's `levels`."""

    head: NDArray[Any]  # (1,)
    start: Vector  # (m,), the offset before the present block
    end: Vector  # and at its last row
    waiting: Vector  # the mean offset of the block before
    began: Vector  # the offset that it was made with
    slack: Vector  # (k,), its limits over the modes'
    memory: Vector  # of each mode: the last scaled samples, newest first, and then the smoother's averages

    @property
    def mode(self) -> int:
        return int(self.head["mode"][0])


def view_level(cells: Vector, tags: int, statistics: int) -> Level:
    rest = cells[HEAD_CELLS:]
    return Level(
        cells[:HEAD_CELLS].view(HEAD),
        rest[:tags],
        rest[tags : 2 * tags],
        rest[2 * tags : 3 * tags],
        rest[3 * tags : 4 * tags],
        rest[4 * tags : 4 * tags + statistics],
        rest[4 * tags + statistics :],
    )


level_in = compiled(view_level)


class Results(NamedTuple):
    """For n rows, at each of L levels."""

    statistics: Matrices  # (L, n, k)
    severity: Matrix  # (L, n)
    exceeded: FlagMatrix
    modes: IndexMatrix
    offsets: Matrices  # (L, n, m); no rows if no level has an offset
    scorable: FlagVector  # (n,)
    predictions: Matrix  # (n, q)

    @classmethod
    def blank(cls, depth: int, count: int, sizes: Sizes, follows: bool) -> "Results":
        """Rows stay calm at a level that they do not get to see."""
        new = np.zeros if depth > 1 else np.empty
        return cls(
            new((depth, count, sizes.statistics)),
            new((depth, count)),
            new((depth, count), np.bool_),
            new((depth, count), np.intp),
            new((depth, count if depth > 1 or follows else 0, sizes.tags)),
            np.empty(count, np.bool_),
            np.empty((count, sizes.outputs)),
        )

    def deepened(self, sizes: Sizes, done: int) -> "Results":
        """With a level more, once so many rows are done."""
        deeper = self.blank(len(self.modes) + 1, len(self.scorable), sizes, True)
        for old, new in zip(self[:5], deeper[:5], strict=True):
            if old.size:
                new[:-1, :done] = old[:, :done]
        deeper.modes[-1, :done] = self.modes[0, :done]
        return Results(*deeper[:5], self.scorable, self.predictions)


class Gaps(NamedTuple):
    """Room for estimating missing cells. Each mode remembers a gap of up to one sample, of two, and so on."""

    columns: IndexVector  # (d,)
    slopes: Vector  # (d,)
    squares: Matrix  # (2, d²)
    known: IndexMatrix  # (M × depth, 1 + d): the size of each remembered gap, and its columns
    covariances: Matrix  # (M, any), of their estimates
    factors: Matrix  # (M × depth, k)


class Work(NamedTuple):
    """Room for the B rows of a block."""

    departures: Matrix  # (B, m), the rows less a level's offset
    cells: Matrix  # (3, any): the windows, the coordinates of `t2`, and other products
    factors: Matrix  # (B, k), by which missing cells raise the statistics
    statistics: Matrices  # (M, B, k)
    predictions: Matrices  # (M, B, q)
    ratios: Vector  # (M,)
    gaps: Gaps


@lru_cache(maxsize=64)
def workspace(thread: int, block: int, sizes: Sizes) -> Work:
    """Models of the same sizes share one within a thread. What is never touched takes no memory."""
    modes, tags, statistics, outputs, depth, widest = sizes
    width, slots = depth * tags, modes * depth
    gaps = Gaps(
        np.empty(width, np.intp),
        np.empty(width),
        np.empty((2, width**2)),
        np.empty((slots, 1 + width), np.intp),
        np.empty((modes, sum((samples * tags) ** 2 for samples in range(depth + 1)))),
        np.empty((slots, statistics)),
    )
    return Work(
        np.empty((block, tags)),
        np.empty((3, block * max(width, widest))),
        np.empty((block, statistics)),
        np.empty((modes, block, statistics)),
        np.empty((modes, block, outputs)),
        np.empty(modes),
        gaps,
    )


@inlined
def matrix_in(cells: Vector, at: int, height: int, width: int) -> Matrix:
    return cells[at : at + height * width].reshape((height, width))


@compiled
def copy(source: Vector, target: Vector) -> None:
    """As many cells as the `target` has."""
    for j in range(len(target)):
        target[j] = source[j]


@compiled
def dot(first: Vector, second: Vector) -> float:
    total = 0.0
    for j in range(len(first)):
        total += first[j] * second[j]
    return total
