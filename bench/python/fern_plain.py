"""fern-task, with plain functions as tasks."""

from measure import CAPACITY, WIDE, announce, main, sum_below

from fern_task import Channel, Socket, listen, sleep, spawn


def same(i: int) -> int:
    return i


def yield_among(tasks: int, n: int) -> None:
    def task() -> int:
        for _ in range(n // tasks):
            sleep(0)
        return n // tasks

    assert sum([t.result() for t in [spawn(task) for _ in range(tasks)]]) == n


def spawn_await(n: int) -> None:
    total = 0
    for i in range(n):
        total += spawn(same, i).result()
    assert total == sum_below(n)


def fanout(n: int) -> None:
    for _ in range(n // WIDE):
        assert sum([t.result() for t in [spawn(same, i) for i in range(WIDE)]]) == sum_below(WIDE)


def pingpong(n: int) -> None:
    def other() -> None:
        for _ in range(n):
            pong.send(ping.receive() + 1)

    ping, pong, value = Channel[int](1), Channel[int](1), 0
    task = spawn(other)
    for _ in range(n):
        ping.send(value)
        value = pong.receive()
    task.result()
    assert value == n


def pipeline(n: int) -> None:
    def produce() -> None:
        for i in range(n):
            channel.send(i)

    channel, total = Channel[int](CAPACITY), 0
    task = spawn(produce)
    for _ in range(n):
        total += channel.receive()
    task.result()
    assert total == sum_below(n)


def pipeline_many(n: int) -> None:
    def produce() -> None:
        for start in range(0, n, CAPACITY):
            channel.send_many(range(start, min(start + CAPACITY, n)))

    channel, total, received = Channel[int](CAPACITY), 0, 0
    task = spawn(produce)
    while received < n:
        items = channel.receive_many(CAPACITY)
        received += len(items)
        total += sum(items)
    task.result()
    assert total == sum_below(n)


def echo_server() -> None:
    def serve(socket: Socket) -> None:
        while data := socket.read(1024):
            socket.write(data)

    listener = listen("127.0.0.1:0")
    announce(int(listener.local_address.rpartition(":")[2]))
    while True:
        spawn(serve, listener.accept())


main(lambda function, *args: spawn(function, *args).result(), globals())
