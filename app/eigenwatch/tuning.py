"""Settings of the interpreter that suit a server of many small numerical requests."""

import gc

from threadpoolctl import threadpool_limits


def tune_process() -> None:
    threadpool_limits(1, "blas")  # on matrices this small, waking threads costs more than they save
    gc.freeze()  # the modules are here to stay, and to look them over would pause every request
    gc.set_threshold(20_000)
