"""gevent."""

import socket
from collections.abc import Callable

import gevent
from gevent import Greenlet, Timeout, sleep, spawn
from gevent.lock import Semaphore
from gevent.pool import Group
from gevent.queue import Queue
from gevent.server import StreamServer
from measure import announce, main
from plain_workloads import plain_workloads

gevent.config.track_greenlet_tree = False  # its documented setting for faster spawns


class Scope(Group):
    def __enter__(self) -> Group:
        return self

    def __exit__(self, *exception: object) -> None:
        self.join(raise_error=True)


def call_blocking(function: Callable[..., int], *args: object) -> int:
    return gevent.get_hub().threadpool.apply(function, args)


def echo_server() -> None:
    def serve(connection: socket.socket, _: object) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := connection.recv(1024):
            connection.sendall(data)

    server = StreamServer(("127.0.0.1", 0), serve, backlog=256)
    server.start()
    announce(server.socket.getsockname()[1])
    server.serve_forever()


shared = plain_workloads(
    spawn,
    Greenlet.get,
    sleep,
    Queue,
    Queue.put,
    Queue.get,
    Scope,
    Timeout,
    Semaphore,
    call_blocking,
)
main(lambda function, *args: spawn(function, *args).get(), shared | globals())
