"""An edge handler: ask HTTP upstreams at once, for all of their answers and then for the first.

Usage: edge.py [HOST:PORT ...]. With none, it starts two slow upstreams on loopback.
"""

import sys

from fern_task import Channel, Socket, concurrent, connect, listen, sleep, timeout


def fetch(address: str) -> str:
    with connect(address).makefile() as stream:
        stream.write(f"GET / HTTP/1.0\r\nHost: {address}\r\n\r\n".encode())
        return stream.read().partition(b"\r\n\r\n")[2].decode(errors="replace")


def ask_all(addresses: list[str]) -> list[str]:
    with concurrent() as scope:
        answers = [scope.spawn(fetch, address) for address in addresses]
    return [answer.result() for answer in answers]


def ask_first(addresses: list[str]) -> str:
    answers = Channel[str]()
    with concurrent() as scope:
        for address in addresses:
            scope.spawn(lambda address: answers.send(fetch(address)), address)
        first = answers.receive()
        scope.cancel()  # the losers close their sockets before the block ends
    return first


def serve(listener: Socket, delay: float, body: bytes) -> None:
    with listener:
        while True:
            with listener.accept().makefile() as stream:
                while stream.readline().strip():
                    pass
                sleep(delay)
                stream.write(b"HTTP/1.0 200 OK\r\n\r\n" + body)


with concurrent() as upstreams:
    addresses = sys.argv[1:]
    if not addresses:
        for delay, body in (0.3, b"slow"), (0.01, b"fast"):
            listener = listen("127.0.0.1:0")
            addresses.append(listener.local_address)
            upstreams.spawn(serve, listener, delay, body)
    with timeout(30):
        print("all:", *ask_all(addresses))
        print("first:", ask_first(addresses))
    upstreams.cancel()
