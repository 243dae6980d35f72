import errno
import http.client
import io
import os
import socket

import pytest

import fern_task as ft
from fern_task import ClosedError, concurrent, connect, listen, sleep, spawn, timeout


@pytest.fixture
def pair():
    with listen("127.0.0.1:0") as listener, connect(listener.local_address) as client:  # noqa: SIM117
        with listener.accept() as server:
            yield client, server


@pytest.mark.parametrize("address", ["127.0.0.1:0", "localhost:0", "unix:{}/socket"])
def test_a_coroutine_echoes_more_than_the_buffers_hold(address, tmp_path):
    data = os.urandom(1 << 23)

    async def serve():
        with await listener.accept_async() as peer:
            while chunk := await peer.read_async():
                await peer.write_async(chunk)

    def send():
        client.write(memoryview(data))
        client.shutdown()

    with listen(address.format(tmp_path)) as listener, concurrent() as scope:
        scope.spawn(serve)
        with connect(listener.local_address) as client:
            scope.spawn(send)
            assert client.makefile().read() == data


def test_addresses(pair):
    client, server = pair
    assert client.local_address == server.peer_address
    with socket.socket(fileno=os.dup(client.fileno())) as copy:
        assert client.peer_address == "{}:{}".format(*copy.getpeername())


def test_datagrams():
    with ft.bind_datagram("127.0.0.1:0") as server:  # noqa: SIM117
        with ft.connect_datagram(server.local_address) as client:
            arrival = spawn(server.receive_from)
            sleep(0)
            client.write(b"ping")
            assert arrival.result() == (b"ping", client.local_address)
            server.send_to(bytearray(b"pong"), client.local_address)
            assert client.read() == b"pong"


def test_the_file_form(pair):
    client, server = pair
    client.write(b"one\ntwo\nthree-and-more")
    file = server.makefile()
    assert file.readline() == b"one\n"
    assert file.readline(2) == b"tw"
    assert spawn(file.readline_async).result() == b"o\n"
    with pytest.raises(TimeoutError), timeout(0.005):
        file.readline()
    assert file.read(6) == b"three-"
    assert file.readinto(buffer := bytearray(4)) == 4
    assert buffer == b"and-"
    client.write("\né\nlast".encode())
    client.shutdown()
    with io.TextIOWrapper(file, "utf-8") as text:
        assert list(text) == ["more\n", "é\n", "last"]
        text.write("bye")
    assert client.makefile().read() == b"bye"
    with pytest.raises(ValueError, match="closed"):
        file.read()


def test_the_standard_library_parses_from_the_file_form(pair):
    client, server = pair
    spawn(client.write, b"Host: example\r\nAccept: */*\r\n\r\n")
    assert http.client.parse_headers(server.makefile())["accept"] == "*/*"


def test_failures_are_the_matching_oserror(pair):
    client, server = pair
    with listen("127.0.0.1:0") as listener:
        address = listener.local_address
        with pytest.raises(OSError) as caught:
            listen(address)
        assert caught.value.errno == errno.EADDRINUSE
    with pytest.raises(ConnectionRefusedError, match=address):
        connect(address)
    with pytest.raises(FileNotFoundError):
        connect("unix:/no/such/socket")
    server.close()
    with pytest.raises(ConnectionError):
        while True:
            client.write(b"x")


def test_closing_wakes_a_reader(pair):
    reader = spawn(pair[0].read)
    sleep(0)
    pair[0].close()
    for call in reader.result, pair[0].read, pair[0].fileno, lambda: pair[0].write(b"x"):
        with pytest.raises(OSError) as caught:
            call()
        assert caught.value.errno == errno.EBADF
        assert isinstance(caught.value, ClosedError)


def test_a_write_that_times_out_says_how_far_it_got(pair):
    client, server = pair
    with pytest.raises(TimeoutError) as caught, timeout(0.02):
        client.write(bytes(1 << 26))
    client.close()
    assert len(server.makefile().read()) == caught.value.__cause__.sent


def test_pipes():
    readable, writable = os.pipe()
    with ft.Socket(writable) as writer, open(readable, "rb", 0) as reader:
        waiter = spawn(ft.wait_fd, reader, ft.READABLE)
        sleep(0.001)
        assert waiter.is_alive()
        writer.write(b"x")
        assert waiter.result() == ft.READABLE


def test_a_socket_that_is_dropped_closes():
    descriptor = listen("127.0.0.1:0").fileno()
    with pytest.raises(OSError):
        os.fstat(descriptor)
