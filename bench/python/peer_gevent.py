"""gevent."""

import socket

import gevent
from gevent import sleep, spawn
from gevent.queue import Queue
from gevent.server import StreamServer
from measure import CAPACITY, WIDE, announce, main, sum_below

gevent.config.track_greenlet_tree = False  # its documented setting for faster spawns


def same(i: int) -> int:
    return i


def yield_among(tasks: int, n: int) -> None:
    def task() -> int:
        for _ in range(n // tasks):
            sleep(0)
        return n // tasks

    assert sum([t.get() for t in [spawn(task) for _ in range(tasks)]]) == n


def spawn_await(n: int) -> None:
    total = 0
    for i in range(n):
        total += spawn(same, i).get()
    assert total == sum_below(n)


def fanout(n: int) -> None:
    for _ in range(n // WIDE):
        assert sum([t.get() for t in [spawn(same, i) for i in range(WIDE)]]) == sum_below(WIDE)


def pingpong(n: int) -> None:
    def other() -> None:
        for _ in range(n):
            pong.put(ping.get() + 1)

    ping, pong, value = Queue(1), Queue(1), 0
    task = spawn(other)
    for _ in range(n):
        ping.put(value)
        value = pong.get()
    task.get()
    assert value == n


def pipeline(n: int) -> None:
    def produce() -> None:
        for i in range(n):
            queue.put(i)

    queue, total = Queue(CAPACITY), 0
    task = spawn(produce)
    for _ in range(n):
        total += queue.get()
    task.get()
    assert total == sum_below(n)


def echo_server() -> None:
    def serve(connection: socket.socket, _: object) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := connection.recv(1024):
            connection.sendall(data)

    server = StreamServer(("127.0.0.1", 0), serve, backlog=256)
    server.start()
    announce(server.socket.getsockname()[1])
    server.serve_forever()


main(lambda function, *args: spawn(function, *args).get(), globals())
