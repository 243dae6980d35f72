"""The workloads whose tasks are plain functions, for any library that has such tasks."""

from collections.abc import Callable
from typing import Any

from measure import CAPACITY, WIDE, sum_below


def plain_workloads(
    spawn: Callable[..., Any],
    result: Callable[[Any], Any],
    sleep: Callable[[float], object],
    new_channel: Callable[[int], Any],
    send: Callable[[Any, int], object],
    receive: Callable[[Any], int],
    new_scope: Callable[[], Any],
    timeout: Callable[[float], Any],
    new_lock: Callable[[], Any],
    call_blocking: Callable[..., int],
) -> dict[str, Any]:
    """`result`, `send` and `receive` are unbound methods, so no wrapper adds to their cost."""

    def same(i: int) -> int:
        return i

    def yield_among(tasks: int, n: int) -> None:
        def task() -> int:
            for _ in range(n // tasks):
                sleep(0)
            return n // tasks

        assert sum([result(t) for t in [spawn(task) for _ in range(tasks)]]) == n

    def spawn_await(n: int) -> None:
        total = 0
        for i in range(n):
            total += result(spawn(same, i))
        assert total == sum_below(n)

    def fanout(n: int) -> None:
        for _ in range(n // WIDE):
            assert sum([result(t) for t in [spawn(same, i) for i in range(WIDE)]]) == sum_below(
                WIDE
            )

    def pingpong(n: int, timed: bool = False) -> None:
        def other() -> None:
            for _ in range(n):
                send(pong, receive(ping) + 1)

        ping, pong, value = new_channel(1), new_channel(1), 0
        task = spawn(other)
        for _ in range(n):
            send(ping, value)
            if timed:
                with timeout(1):
                    value = receive(pong)
            else:
                value = receive(pong)
        result(task)
        assert value == n

    def pipeline(n: int) -> None:
        def produce() -> None:
            for i in range(n):
                send(channel, i)

        channel, total = new_channel(CAPACITY), 0
        task = spawn(produce)
        for _ in range(n):
            total += receive(channel)
        result(task)
        assert total == sum_below(n)

    def scope(n: int) -> None:
        out: list[int] = []
        for first in range(0, n, 10):
            with new_scope() as group:
                for i in range(first, first + 10):
                    group.spawn(out.append, i)
        assert sum(out) == sum_below(n)

    def mutex_free(n: int) -> None:
        lock, count = new_lock(), 0
        for _ in range(n):
            with lock:
                count += 1
        assert count == n

    def blocking(n: int) -> None:
        assert sum([call_blocking(abs, i) for i in range(n)]) == sum_below(n)

    tasks = (yield_among, spawn_await, fanout, pingpong, pipeline)
    return {f.__name__: f for f in (*tasks, scope, mutex_free, blocking)}
