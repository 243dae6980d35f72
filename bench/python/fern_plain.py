"""fern-task, with plain functions as tasks."""

from measure import CAPACITY, announce, main, sum_below
from plain_workloads import plain_workloads

from fern_task import Channel, Future, Lock, Socket, concurrent, listen, sleep, spawn, timeout
from fern_task import blocking as call_blocking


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


shared = plain_workloads(
    spawn,
    Future.result,
    sleep,
    Channel,
    Channel.send,
    Channel.receive,
    concurrent,
    timeout,
    Lock,
    call_blocking,
)
main(lambda function, *args: spawn(function, *args).result(), shared | globals())
