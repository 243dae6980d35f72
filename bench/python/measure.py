"""Runs the workload that the command line names, and prints its line."""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

WIDE = 10_000  # tasks in a fan-out
CAPACITY = 1024  # of the pipeline's channel
_FIRST_PASS = {
    "fanout": WIDE,
    "pipeline": WIDE,
    "pipeline_many": WIDE,
    "yield1000": 10 * WIDE,  # so that turns outweigh starting the tasks
    "blocking": 100,
}


def sum_below(n: int) -> int:
    return n * (n - 1) // 2


def announce(port: int) -> None:
    print(port, flush=True)


def main(run: Callable[..., object], workloads: dict[str, Any]) -> NoReturn:
    """`run(function, *args)` runs one of the workloads as a task, to its end."""
    name = sys.argv[1]
    if name == "echo_server":
        run(workloads[name])
    function, args = workloads.get(name), []
    if name in ("yield2", "yield1000"):
        function, args = workloads["yield_among"], [int(name.removeprefix("yield"))]
    if name == "timeout_waiting":
        function = partial(workloads["pingpong"], timed=True)
    if function is None:
        sys.exit(2)
    n = _FIRST_PASS.get(name, 1000)
    run(function, *args, n)
    while True:
        wall, cpu = time.perf_counter_ns(), time.process_time_ns()
        run(function, *args, n)
        wall, cpu = time.perf_counter_ns() - wall, time.process_time_ns() - cpu
        if wall >= 25_000_000:
            print(f"{name} {wall / n:.2f} ns {cpu / n:.2f}", flush=True)
            os._exit(0)
        n *= 2
