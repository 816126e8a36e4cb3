"""Timing, and the tables that the benchmarks print."""

import time
from statistics import median

import psutil


def seconds(work, at_least=0.5, runs=3):
    """The median time of a call, over at least so many runs and so many seconds."""
    times = []
    while len(times) < runs or sum(times) < at_least:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return median(times)


def once(work):
    return seconds(work, at_least=0, runs=1)


def processor_time(work):
    """What one call costs this process and all below it. Other work on the machine hardly changes that."""

    def used():
        own = psutil.Process()
        return sum(sum(each.cpu_times()[:4]) for each in [own, *own.children(recursive=True)])

    before = used()
    work()
    return used() - before


def show(duration):
    scale, unit = next(
        pair for pair in [(1, "s"), (1e3, "ms"), (1e6, "µs")] if duration * pair[0] >= 1 or pair[0] > 1e3
    )
    return f"{float(f'{duration * scale:.3g}'):g} {unit}"


def heading(*names):
    print(f"\n| {' | '.join(names)} |\n|---|{'--:|' * (len(names) - 1)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
