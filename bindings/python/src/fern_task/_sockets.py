"""Sockets, and waiting for other descriptors."""

import ctypes
import errno
import io
import os
import threading
from typing import TYPE_CHECKING, Any, Protocol, Self

from . import _library as lib
from ._boxes import Order
from ._driver import begin_wait, block, plain, this_driver
from ._errors import Cancelled, SocketClosedError, WouldWaitError
from ._native import call_waiting
from ._task import SUSPEND, Task

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_MOST_READ = 1 << 18
_GIB = 1 << 30
_try_read = lib.unconverted(lib.socket_try_read)
_try_write = lib.unconverted(lib.socket_try_write)


class HasFileno(Protocol):
    def fileno(self) -> int: ...


def descriptor_of(file: int | HasFileno) -> int:
    number: Any = file.fileno() if hasattr(file, "fileno") else file
    return lib.bounded("a descriptor", number, 0, 2**31 - 1)


class _Scratch(threading.local):
    """Where a thread's reads land. Nothing waits between a read and the copy out."""

    def __init__(self) -> None:
        buffer = ctypes.create_string_buffer(_MOST_READ)
        self.area = ctypes.byref(buffer), memoryview(buffer).cast("B")


_scratch = _Scratch()


def _checked(result: int, address: str | None = None) -> int:
    if result >= 0:
        return result
    if result in (lib.CLOSED, lib.BAD_HANDLE):
        raise SocketClosedError(errno.EBADF, "the socket is closed")
    error = lib.error_for(result)
    if address is not None:
        error.add_note(f"address: {address!r}")
    raise error


def _encoded(address: str) -> bytes:
    if not isinstance(address, str):
        raise TypeError(f'an address is a str such as "localhost:80", not {address!r}')
    if "\0" in address:
        raise ValueError(f"the address {address!r} holds a NUL")
    return os.fsencode(address)


def _as_bytes(data: "ReadableBuffer") -> bytes:
    return data if type(data) is bytes else memoryview(data).tobytes()


class Socket:
    """A stream, a listener or a datagram socket. Any task or thread may use it.

    `listen`, `connect` and their kin make one. `close`, `with` or its collection closes it.
    """

    __slots__ = ("__weakref__", "_argument", "_handle", "_readable")

    def __init__(self, descriptor: int) -> None:
        """Takes over an open descriptor: a socket, a pipe or a terminal."""
        self._own(_checked(lib.socket_adopt(lib.bounded("descriptor", descriptor, 0, 2**31 - 1))))

    @classmethod
    def _of(cls, handle: int, address: str | None = None) -> Self:
        socket = cls.__new__(cls)
        socket._own(_checked(handle, address))
        return socket

    def _own(self, handle: int) -> None:
        self._handle = handle
        self._argument = ctypes.c_int64.from_param(handle)
        self._readable = Order(lib.ORDER_READABLE, handle)

    def close(self) -> None:
        """Its waiters wake with ClosedError. Closing twice is harmless."""
        lib.socket_close(self._handle)

    def __del__(self, close: Any = lib.socket_close) -> None:
        close(getattr(self, "_handle", 0))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError("a Socket cannot be copied or pickled")

    def _token(self, task: Task, events: int) -> int:
        return lib.reactor_register_socket(task.driver.reactor, self._handle, events)  # type: ignore[no-any-return]

    async def accept_async(self) -> "Socket":
        """Waits for a connection."""
        task = await begin_wait()
        while (handle := lib.try_accept(self._handle)) == lib.again:
            _checked(await task.wait(self._token(task, lib.READABLE)))
        return Socket._of(handle)

    async def read_async(self, size: int = 65536) -> bytes:
        """Waits for at least one byte, and returns up to `size`. At the end of the stream, b""."""
        if type(size) is not int or not 0 < size <= _MOST_READ:
            size = min(lib.bounded("size", size, 1), _MOST_READ)
        task = this_driver().current
        if task.credit <= 0:
            await task.checkpoint()
        while True:
            # Waiting first is a turn for the others, and costs less than a read that finds nothing.
            task.submit(self._readable)
            await SUSPEND
            if task.value < 0:
                _checked(task.value)
            address, view = _scratch.area
            count: int = _try_read(self._argument, address, size)
            if count >= 0:
                return view[:count].tobytes()
            if count != lib.again:
                _checked(count)
            if task.cancelled:
                raise Cancelled

    async def write_async(self, data: "ReadableBuffer") -> None:
        """Waits until every byte is written. A failure's `sent` attribute says how many were."""
        if type(data) is not bytes:
            data = _as_bytes(data)
        task = this_driver().current
        size, sent = len(data), 0
        rest: object = data
        try:
            while True:
                task.credit -= 1
                if task.credit < 0:
                    await task.checkpoint()
                count = _try_write(self._argument, rest, size if size < _GIB else _GIB)
                if count == size:
                    return
                if count == lib.again:
                    _checked(await task.wait(self._token(task, lib.WRITABLE)))
                else:
                    sent += _checked(count)
                    rest, size = ctypes.c_void_p(lib.address_of(data) + sent), size - count
        except BaseException as error:
            error.sent = sent  # type: ignore[attr-defined]
            raise

    async def send_to_async(self, data: "ReadableBuffer", address: str) -> None:
        """Sends one datagram to a numeric address."""
        data, target = _as_bytes(data), _encoded(address)
        task = await begin_wait()
        while (
            status := lib.socket_try_send_to(self._handle, data, len(data), target)
        ) == lib.again:
            _checked(await task.wait(self._token(task, lib.WRITABLE)))
        _checked(status, address)

    async def receive_from_async(self) -> tuple[bytes, str]:
        """Waits for one datagram, and returns it with its sender's address."""
        task = await begin_wait()
        address, view = _scratch.area
        sender = ctypes.create_string_buffer(lib.ADDRESS_SIZE)
        while (
            count := lib.socket_try_receive_from(self._handle, address, _MOST_READ, sender)
        ) == lib.again:
            _checked(await task.wait(self._token(task, lib.READABLE)))
        return view[: _checked(count)].tobytes(), os.fsdecode(sender.value)

    accept = plain(accept_async)
    read = plain(read_async)
    write = plain(write_async)
    send_to = plain(send_to_async)
    receive_from = plain(receive_from_async)

    def try_read(self, size: int = 65536) -> bytes:
        """For steps: reads at once, or raises WouldWaitError."""
        address, view = _scratch.area
        count = lib.socket_try_read(
            self._handle, address, min(lib.bounded("size", size, 1), _MOST_READ)
        )
        if count == lib.again:
            raise WouldWaitError("there is nothing to read")
        return view[: _checked(count)].tobytes()

    def try_write(self, data: "ReadableBuffer") -> int:
        """For steps: writes what it can at once and returns the count, or raises WouldWaitError."""
        data = _as_bytes(data)
        count = lib.socket_try_write(self._handle, data, len(data))
        if count == lib.again:
            raise WouldWaitError("there is no room to write")
        return _checked(count)

    def shutdown(self, directions: int = lib.WRITABLE) -> None:
        """Ends writing, so that the peer sees the end of the stream; or READABLE, or both."""
        _checked(lib.socket_shutdown(self._handle, lib.bounded("directions", directions, 1, 3)))

    def fileno(self) -> int:
        """The descriptor, for setting options. It stays the socket's."""
        return _checked(lib.socket_fd(self._handle))

    def _address(self, ask: Any) -> str:
        text = ctypes.create_string_buffer(lib.ADDRESS_SIZE)
        _checked(ask(self._handle, text))
        return os.fsdecode(text.value)

    @property
    def local_address(self) -> str:
        return self._address(lib.socket_local_address)

    @property
    def peer_address(self) -> str:
        return self._address(lib.socket_peer_address)

    def makefile(self) -> "SocketFile":
        """The stream as a binary file. Closing that closes the socket."""
        return SocketFile(self)


class SocketFile(io.BufferedIOBase):
    """A socket as a binary file, for whatever takes one, `io.TextIOWrapper` included.

    Reads are buffered, and one that is cancelled loses nothing. Writes go out at once.
    """

    def __init__(self, socket: Socket) -> None:
        self.socket = socket
        self._buffer = bytearray()

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self.socket.fileno()

    def close(self) -> None:
        super().close()
        self.socket.close()

    def __del__(self) -> None:
        """The socket may still be in use, and closes itself when it is not."""

    async def _begin(self, size: int | None) -> int:
        if self.closed:
            raise ValueError("I/O operation on closed file")
        size = -1 if size is None else lib.bounded("size", size, -lib.FOREVER)
        await begin_wait()
        return lib.FOREVER if size < 0 else size

    async def _fill(self) -> bool:
        data = await self.socket.read_async(_MOST_READ)
        self._buffer += data
        return bool(data)

    def _take(self, size: int) -> bytes:
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data

    async def read_async(self, size: int | None = -1, /) -> bytes:
        """Reads `size` bytes, or fewer at the end of the stream; by default, up to that end."""
        size = await self._begin(size)
        while len(self._buffer) < size and await self._fill():
            pass
        return self._take(size)

    async def read1_async(self, size: int = -1, /) -> bytes:
        """Reads what is there, and waits only if nothing is."""
        size = await self._begin(size)
        if size and not self._buffer:
            await self._fill()
        return self._take(size)

    async def readline_async(self, size: int | None = -1, /) -> bytes:
        """Reads through the next newline, or at most `size` bytes."""
        size = await self._begin(size)
        searched = 0
        while (newline := self._buffer.find(b"\n", searched, size)) < 0:
            searched = len(self._buffer)
            if searched >= size or not await self._fill():
                return self._take(size)
        return self._take(newline + 1)

    async def write_async(self, data: "ReadableBuffer", /) -> int:
        """Writes every byte."""
        data = _as_bytes(data)
        await self._begin(None)
        await self.socket.write_async(data)
        return len(data)

    def read(self, size: int | None = -1, /) -> bytes:
        return block(self.read_async(size))

    def read1(self, size: int = -1, /) -> bytes:
        return block(self.read1_async(size))

    def readline(self, size: int | None = -1, /) -> bytes:
        return block(self.readline_async(size))

    def write(self, data: "ReadableBuffer", /) -> int:
        return block(self.write_async(data))

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if line := await self.readline_async():
            return line
        raise StopAsyncIteration


async def listen_async(address: str) -> Socket:
    """Listens on "host:port", ":port" (every address) or "unix:/path". Port 0 picks a free one."""
    return Socket._of(await call_waiting(lib.listen, _encoded(address)), address)


async def connect_async(address: str) -> Socket:
    """Connects to "host:port" or "unix:/path". A name's addresses are raced, as RFC 8305 says."""
    target = _encoded(address)
    task = await begin_wait()
    token = lib.reactor_register_connect(task.driver.reactor, target)
    return Socket._of(await task.wait(token), address)


async def bind_datagram_async(address: str) -> Socket:
    """A UDP or Unix datagram socket, for `send_to` and `receive_from`."""
    return Socket._of(await call_waiting(lib.datagram_bind, _encoded(address)), address)


async def connect_datagram_async(address: str) -> Socket:
    """A datagram socket whose `read` and `write` talk to one peer."""
    return Socket._of(await call_waiting(lib.datagram_connect, _encoded(address)), address)


async def wait_fd_async(file: int | HasFileno, events: int) -> int:
    """Waits until someone else's descriptor is READABLE, WRITABLE or either, and returns which."""
    descriptor, events = descriptor_of(file), lib.bounded("events", events, 1, 3)
    task = await begin_wait()
    return lib.checked(
        await task.wait(lib.reactor_register_fd(task.driver.reactor, descriptor, events))
    )


listen = plain(listen_async)
connect = plain(connect_async)
bind_datagram = plain(bind_datagram_async)
connect_datagram = plain(connect_datagram_async)
wait_fd = plain(wait_fd_async)
