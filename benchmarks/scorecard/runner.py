"""Picks the rows of a table that were asked for, and works them out on several cores."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from operator import call
from typing import NamedTuple, TypeVar

from threadpoolctl import threadpool_limits

Label = TypeVar("Label", bound=str | tuple[str, ...])
Result = TypeVar("Result")


class Runner(NamedTuple):
    words: Sequence[str] = ()  # a row's label must have each; `a,b` asks for either
    cores: int = 1

    def wants(self, label: str | tuple[str, ...]) -> bool:
        own = set(re.split("[, ]+", label if isinstance(label, str) else " ".join(label)))
        return all(own.intersection(word.split(",")) for word in self.words)

    def run(self, jobs: Mapping[Label, Callable[[], Result]]) -> dict[Label, Result]:
        """The results of the wanted jobs, in their order. Jobs and results must pickle."""
        wanted = {label: job for label, job in jobs.items() if self.wants(label)}
        # The matrices are small, and threads only get in the way.
        os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
        if (cores := min(self.cores, len(wanted))) < 2:
            with threadpool_limits(1):
                return {label: job() for label, job in wanted.items()}
        with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
            return dict(zip(wanted, pool.map(call, wanted.values()), strict=True))
