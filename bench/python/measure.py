"""Runs the workload that the command line names, and prints its line."""

import os
import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn

WIDE = 10_000  # tasks in a fan-out
CAPACITY = 1024  # of the pipeline's channel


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
    if function is None:
        sys.exit(2)
    n = 10 * WIDE if name == "yield1000" else WIDE  # so that turns outweigh starting the tasks
    run(function, *args, n)
    while True:
        wall, cpu = time.perf_counter_ns(), time.process_time_ns()
        run(function, *args, n)
        wall, cpu = time.perf_counter_ns() - wall, time.process_time_ns() - cpu
        if wall >= 25_000_000:
            print(f"{name} {wall / n:.2f} ns {cpu / n:.2f}", flush=True)
            os._exit(0)
        n *= 2
