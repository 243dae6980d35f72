"""The workloads with coroutines that every library writes alike."""

from collections.abc import Awaitable, Callable
from typing import Any

from measure import sum_below


def coroutine_workloads(
    new_scope: Callable[[], Any],
    spawn: Callable[[Any, Callable[[], Any]], object],
    sleep: Callable[[float], Awaitable[object]],
    new_lock: Callable[[], Any],
    call_blocking: Callable[..., Awaitable[int]],
) -> dict[str, Any]:
    async def mutex_free(n: int) -> None:
        lock, count = new_lock(), 0
        for _ in range(n):
            async with lock:
                count += 1
        assert count == n

    async def mutex_contended(n: int) -> None:
        async def task() -> None:
            for _ in range(n // 8):
                async with lock:
                    seen = count[0]
                    await sleep(0)
                    count[0] = seen + 1

        lock, count = new_lock(), [0]
        async with new_scope() as scope:
            for _ in range(8):
                spawn(scope, task)
        assert count == [n]

    async def blocking(n: int) -> None:
        assert sum([await call_blocking(abs, i) for i in range(n)]) == sum_below(n)

    return {f.__name__: f for f in (mutex_free, mutex_contended, blocking)}
