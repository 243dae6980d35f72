"""gevent."""

import socket

import gevent
from gevent import Greenlet, sleep, spawn
from gevent.queue import Queue
from gevent.server import StreamServer
from measure import announce, main
from plain_workloads import plain_workloads

gevent.config.track_greenlet_tree = False  # its documented setting for faster spawns


def echo_server() -> None:
    def serve(connection: socket.socket, _: object) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := connection.recv(1024):
            connection.sendall(data)

    server = StreamServer(("127.0.0.1", 0), serve, backlog=256)
    server.start()
    announce(server.socket.getsockname()[1])
    server.serve_forever()


shared = plain_workloads(spawn, Greenlet.get, sleep, Queue, Queue.put, Queue.get)
main(lambda function, *args: spawn(function, *args).get(), shared | globals())
