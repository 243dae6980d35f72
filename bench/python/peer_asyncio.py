"""asyncio and uvloop. The variable LOOP is asyncio, uvloop or uvloop_eager."""

import asyncio
import os
import sys
from asyncio import Lock, Queue, StreamReader, StreamWriter, TaskGroup, create_task, sleep, timeout
from functools import partial

import uvloop
from coroutine_workloads import coroutine_workloads
from measure import CAPACITY, WIDE, announce, main, sum_below


async def same(i: int) -> int:
    return i


async def yield_among(tasks: int, n: int) -> None:
    async def task() -> int:
        for _ in range(n // tasks):
            await sleep(0)
        return n // tasks

    assert sum([await t for t in [create_task(task()) for _ in range(tasks)]]) == n


async def spawn_await(n: int) -> None:
    total = 0
    for i in range(n):
        total += await create_task(same(i))
    assert total == sum_below(n)


async def fanout(n: int) -> None:
    for _ in range(n // WIDE):
        total = sum([await t for t in [create_task(same(i)) for i in range(WIDE)]])
        assert total == sum_below(WIDE)


async def pingpong(n: int, timed: bool = False) -> None:
    async def other() -> None:
        for _ in range(n):
            await pong.put(await ping.get() + 1)

    ping, pong, value = Queue[int](1), Queue[int](1), 0
    task = create_task(other())
    for _ in range(n):
        await ping.put(value)
        if timed:
            async with timeout(1):
                value = await pong.get()
        else:
            value = await pong.get()
    await task
    assert value == n


async def pipeline(n: int) -> None:
    async def produce() -> None:
        for i in range(n):
            await queue.put(i)

    queue, total = Queue[int](CAPACITY), 0
    task = create_task(produce())
    for _ in range(n):
        total += await queue.get()
    await task
    assert total == sum_below(n)


async def scope(n: int) -> None:
    async def add(i: int) -> None:
        out.append(i)

    out: list[int] = []
    for first in range(0, n, 10):
        async with TaskGroup() as group:
            for i in range(first, first + 10):
                group.create_task(add(i))
    assert sum(out) == sum_below(n)


async def echo_server() -> None:
    async def serve(reader: StreamReader, writer: StreamWriter) -> None:
        while data := await reader.read(1024):
            writer.write(data)
            await writer.drain()

    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=256)
    announce(server.sockets[0].getsockname()[1])
    await server.serve_forever()


loop = (asyncio if os.environ["LOOP"] == "asyncio" else uvloop).new_event_loop()
if os.environ["LOOP"] == "uvloop_eager":
    if sys.version_info < (3, 12):
        sys.exit(2)
    loop.set_task_factory(lambda loop, coro, **_: asyncio.Task(coro, loop=loop, eager_start=True))
shared = coroutine_workloads(
    TaskGroup,
    lambda group, task: group.create_task(task()),
    sleep,
    Lock,
    partial(loop.run_in_executor, None),
)
main(lambda function, *args: loop.run_until_complete(function(*args)), shared | globals())
