"""Trio."""

import trio
from coroutine_workloads import coroutine_workloads
from measure import CAPACITY, WIDE, announce, main, sum_below


async def put(out: list[int], i: int) -> None:
    out.append(i)


async def yield_among(tasks: int, n: int) -> None:
    async def task() -> None:
        for _ in range(n // tasks):
            await trio.lowlevel.checkpoint()
        out.append(n // tasks)

    out: list[int] = []
    async with trio.open_nursery() as nursery:
        for _ in range(tasks):
            nursery.start_soon(task)
    assert sum(out) == n


async def spawn_await(n: int) -> None:
    out: list[int] = []
    for i in range(n):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(put, out, i)
    assert sum(out) == sum_below(n)


async def fanout(n: int) -> None:
    for _ in range(n // WIDE):
        out: list[int] = []
        async with trio.open_nursery() as nursery:
            for i in range(WIDE):
                nursery.start_soon(put, out, i)
        assert sum(out) == sum_below(WIDE)


async def pingpong(n: int, timed: bool = False) -> None:
    async def other() -> None:
        for _ in range(n):
            await pong.send(await pinged.receive() + 1)

    ping, pinged = trio.open_memory_channel[int](1)
    pong, ponged = trio.open_memory_channel[int](1)
    value = 0
    async with trio.open_nursery() as nursery:
        nursery.start_soon(other)
        for _ in range(n):
            await ping.send(value)
            if timed:
                with trio.fail_after(1):
                    value = await ponged.receive()
            else:
                value = await ponged.receive()
    assert value == n


async def pipeline(n: int) -> None:
    async def produce() -> None:
        for i in range(n):
            await sender.send(i)

    (sender, receiver), total = trio.open_memory_channel[int](CAPACITY), 0
    async with trio.open_nursery() as nursery:
        nursery.start_soon(produce)
        for _ in range(n):
            total += await receiver.receive()
    assert total == sum_below(n)


async def scope(n: int) -> None:
    async def add(i: int) -> None:
        out.append(i)

    out: list[int] = []
    for first in range(0, n, 10):
        async with trio.open_nursery() as group:
            for i in range(first, first + 10):
                group.start_soon(add, i)
    assert sum(out) == sum_below(n)


async def echo_server() -> None:
    async def serve(stream: trio.SocketStream) -> None:
        while data := await stream.receive_some(1024):
            await stream.send_all(data)

    listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
    announce(listeners[0].socket.getsockname()[1])
    await trio.serve_listeners(serve, listeners)


shared = coroutine_workloads(
    trio.open_nursery, trio.Nursery.start_soon, trio.sleep, trio.Lock, trio.to_thread.run_sync
)
main(trio.run, shared | globals())
