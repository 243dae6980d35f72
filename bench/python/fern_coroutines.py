"""fern-task, with coroutines as tasks."""

from coroutine_workloads import coroutine_workloads
from measure import CAPACITY, WIDE, announce, main, sum_below

from fern_task import (
    Channel,
    Lock,
    Scope,
    Socket,
    blocking_async,
    concurrent,
    listen_async,
    sleep_async,
    spawn,
    timeout,
)


async def same(i: int) -> int:
    return i


async def yield_among(tasks: int, n: int) -> None:
    async def task() -> int:
        for _ in range(n // tasks):
            await sleep_async(0)
        return n // tasks

    assert sum([await t for t in [spawn(task) for _ in range(tasks)]]) == n


async def spawn_await(n: int) -> None:
    total = 0
    for i in range(n):
        total += await spawn(same, i)
    assert total == sum_below(n)


async def fanout(n: int) -> None:
    for _ in range(n // WIDE):
        assert sum([await t for t in [spawn(same, i) for i in range(WIDE)]]) == sum_below(WIDE)


async def pingpong(n: int, timed: bool = False) -> None:
    async def other() -> None:
        for _ in range(n):
            await pong.send_async(await ping.receive_async() + 1)

    ping, pong, value = Channel[int](1), Channel[int](1), 0
    task = spawn(other)
    for _ in range(n):
        await ping.send_async(value)
        if timed:
            with timeout(1):
                value = await pong.receive_async()
        else:
            value = await pong.receive_async()
    await task
    assert value == n


async def pipeline(n: int) -> None:
    async def produce() -> None:
        for i in range(n):
            await channel.send_async(i)

    channel, total = Channel[int](CAPACITY), 0
    task = spawn(produce)
    for _ in range(n):
        total += await channel.receive_async()
    await task
    assert total == sum_below(n)


async def scope(n: int) -> None:
    async def add(i: int) -> None:
        out.append(i)

    out: list[int] = []
    for first in range(0, n, 10):
        async with concurrent() as group:
            for i in range(first, first + 10):
                group.spawn(add, i)
    assert sum(out) == sum_below(n)


async def echo_server() -> None:
    async def serve(socket: Socket) -> None:
        while data := await socket.read_async(1024):
            await socket.write_async(data)

    listener = await listen_async("127.0.0.1:0")
    announce(int(listener.local_address.rpartition(":")[2]))
    while True:
        spawn(serve, await listener.accept_async())


shared = coroutine_workloads(concurrent, Scope.spawn, sleep_async, Lock, blocking_async)
main(lambda function, *args: spawn(function, *args).result(), shared | globals())
