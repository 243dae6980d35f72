"""The shared library, and what this package uses of fern_task.h.

A test holds every name here against the header: constants without `FERN_`, functions without
`fern_`, and each structure by its `c_name`.
"""

import ctypes
import errno
import math
import operator
import os
import socket
import sys
from ctypes import c_bool, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

from ._errors import Cancelled, ClosedError

if not getattr(sys, "_is_gil_enabled", lambda: True)():
    raise ImportError("fern_task needs the GIL: run a free-threaded Python with PYTHON_GIL=1")

PATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), "libfern_task.so")

FOREVER = 2**63 - 1
THROWN = -4096
CANCELLED = -4097
TIMED_OUT = -4098
CLOSED = -4099
BAD_HANDLE = -4100
DRY = -4101
BAD_ADDRESS = -4104
NO_SUCH_HOST = -4105
READABLE = 1
WRITABLE = 2
STAY = 1
UNBOUNDED = 2**64 - 1
MAX_STACK_SIZE = 1 << 30
MAX_ITEM_SIZE = 1 << 30
CASE_SEND = 1
CASE_RECEIVE = 2
CASE_ACQUIRE = 7
CASE_EVENT = 8
ORDER_WAIT = 0
ORDER_YIELD = 1
ORDER_SLEEP = 2
ORDER_INTERRUPT = 4
ORDER_DROP = 5
ORDER_SEND = 6
ORDER_RECEIVE = 7
ORDER_READABLE = 8
ORDER_ACQUIRE = 9
ORDER_RELEASE = 10
BATCH_BY_INDEX = 1
BATCH_INTERRUPTIBLE = 2
ROUND_NO_WAIT = 1
BOX_HEADER_SIZE = 32
ADDRESS_SIZE = 128


class SpawnOptions(ctypes.Structure):
    c_name = "fern_spawn_options"
    _fields_ = (
        ("size", c_size_t),
        ("name", c_char_p),
        ("stack_size", c_size_t),
        ("flags", c_uint64),
        ("arg_size", c_size_t),
        ("drop_arg", c_void_p),
        ("drop_result", c_void_p),
        ("scope", c_uint64),
    )


class Counters(ctypes.Structure):
    c_name = "fern_counters"
    _fields_ = (
        ("size", c_size_t),
        ("tasks", c_uint64),
        ("handles", c_uint64),
        ("stacks", c_uint64),
        ("idle_stacks", c_uint64),
        ("threads", c_uint64),
        ("spawns", c_uint64),
        ("steals", c_uint64),
        ("polls", c_uint64),
    )


class Case(ctypes.Structure):
    c_name = "fern_case"
    _fields_ = (("kind", c_uint32), ("events", c_uint32), ("handle", c_int64), ("data", c_void_p))


class Round(ctypes.Structure):
    c_name = "fern_round"
    _fields_ = (
        ("reactor", c_int64),
        ("orders", c_void_p),
        ("order_count", c_uint64),
        ("woken", c_void_p),
        ("woken_capacity", c_uint64),
        ("flags", c_uint64),
    )


class BoxedOrder(ctypes.Structure):
    c_name = "fern_boxed_order"
    _fields_ = (
        ("header", ctypes.c_uint8 * BOX_HEADER_SIZE),
        ("kind", c_int64),
        ("argument", c_int64),
    )


class BoxedStep(ctypes.Structure):
    c_name = "fern_boxed_step"
    _fields_ = (
        ("header", ctypes.c_uint8 * BOX_HEADER_SIZE),
        ("reactor", c_int64),
        ("step", c_int64),
        ("value", c_int64),
        ("order", c_void_p),
    )


# A call that cannot wait keeps the GIL: letting go costs more than the call does.
_keeping_gil = ctypes.PyDLL(PATH, mode=os.RTLD_GLOBAL)
_releasing_gil = ctypes.CDLL(PATH)


def _declare(name: str, result: Any, *parameters: Any, waits: bool = False) -> Any:
    function = (_releasing_gil if waits else _keeping_gil)["fern_" + name]
    function.restype, function.argtypes = result, parameters
    return function


# A handle is signed here, so that a failed one reads as its status.
_handle, _token, _status, _pointer = c_int64, c_uint64, c_int32, c_void_p

status_text = _declare("status_text", c_char_p, _status)

spawn_with = _declare("spawn_with", _handle, _pointer, _pointer, _pointer)
await_ = _declare("await", _status, _handle, _pointer, waits=True)
is_alive = _declare("is_alive", c_bool, _handle)
cancel = _declare("cancel", _status, _handle)
thrown_message = _declare("thrown_message", c_char_p)

now = _declare("now", c_int64)
replay_begin = _declare("replay_begin", _status, c_uint64)
replay_end = _declare("replay_end", _status, waits=True)
replay_seed = _declare("replay_seed", c_bool, _pointer)
replay_ignore_fd = _declare("replay_ignore_fd", _status, c_int32, c_bool)
replay_ignore_token = _declare("replay_ignore_token", _status, _handle, _token)

channel_new = _declare("channel_new", _handle, c_size_t, c_size_t)
channel_try_send_many = _declare("channel_try_send_many", c_int64, _handle, _pointer, c_size_t)
channel_try_receive_many = _declare(
    "channel_try_receive_many", c_int64, _handle, _pointer, c_size_t
)
channel_length = _declare("channel_length", c_int64, _handle)
channel_close = _declare("channel_close", _status, _handle)
channel_free = _declare("channel_free", _status, _handle)

semaphore_new = _declare("semaphore_new", _handle, c_size_t)
semaphore_try_acquire = _declare("semaphore_try_acquire", _status, _handle)
semaphore_release = _declare("semaphore_release", _status, _handle)
semaphore_free = _declare("semaphore_free", _status, _handle)
event_new = _declare("event_new", _handle)
event_set = _declare("event_set", _status, _handle)
event_clear = _declare("event_clear", _status, _handle)
event_is_set = _declare("event_is_set", c_bool, _handle)
event_free = _declare("event_free", _status, _handle)

reactor_new = _declare("reactor_new", _handle)
reactor_free = _declare("reactor_free", _status, _handle)
reactor_register = _declare("reactor_register", _token, _handle, c_int64)
reactor_register_timer = _declare("reactor_register_timer", _token, _handle, c_int64, c_int64)
reactor_register_fd = _declare("reactor_register_fd", _token, _handle, c_int32, c_uint32)
reactor_register_future = _declare("reactor_register_future", _token, _handle, _handle)
reactor_register_channel = _declare("reactor_register_channel", _token, _handle, _handle, c_uint32)
reactor_register_case = _declare("reactor_register_case", _token, _handle, _pointer)
reactor_register_remote = _declare("reactor_register_remote", _token, _handle)
reactor_register_socket = _declare("reactor_register_socket", _token, _handle, _handle, c_uint32)
reactor_register_connect = _declare("reactor_register_connect", _token, _handle, c_char_p)
reactor_complete = _declare("reactor_complete", _status, _handle, _token, c_int64)
reactor_set_deadline = _declare("reactor_set_deadline", _status, _handle, _token, c_int64)
reactor_withdraw = _declare("reactor_withdraw", _status, _handle, _token)
reactor_poll = _declare("reactor_poll", c_int64, _handle, _pointer, _pointer, c_size_t)
reactor_pending = _declare("reactor_pending", c_int64, _handle)
reactor_wait = _declare("reactor_wait", _status, _handle, waits=True)
reactor_try_wait = _declare("reactor_try_wait", _status, _handle)

batch_begin = _declare("batch_begin", _status, _handle, c_uint32)
batch_round = _declare("batch_round", c_int64, _pointer)
batch_end = _declare("batch_end", _status, _handle)
batch_order = _declare("batch_order", c_int64, _pointer)
batch_next = _declare("batch_next", c_int64, _pointer)

listen = _declare("listen", _handle, c_char_p, waits=True)
datagram_bind = _declare("datagram_bind", _handle, c_char_p, waits=True)
datagram_connect = _declare("datagram_connect", _handle, c_char_p, waits=True)
socket_adopt = _declare("socket_adopt", _handle, c_int32)
try_accept = _declare("try_accept", _handle, _handle)
socket_try_read = _declare("socket_try_read", c_int64, _handle, _pointer, c_size_t)
socket_try_write = _declare("socket_try_write", c_int64, _handle, _pointer, c_size_t)
socket_try_send_to = _declare("socket_try_send_to", _status, _handle, _pointer, c_size_t, c_char_p)
socket_try_receive_from = _declare(
    "socket_try_receive_from", c_int64, _handle, _pointer, c_size_t, c_char_p
)
socket_shutdown = _declare("socket_shutdown", _status, _handle, c_uint32)
socket_local_address = _declare("socket_local_address", _status, _handle, c_char_p)
socket_peer_address = _declare("socket_peer_address", _status, _handle, c_char_p)
socket_fd = _declare("socket_fd", c_int32, _handle)
socket_close = _declare("socket_close", _status, _handle)

loop_fd = _declare("loop_fd", c_int32)
loop_turn = _declare("loop_turn", _status, waits=True)

read_counters = _declare("read_counters", _status, _pointer)
dump_to = _declare("dump_to", _status, _pointer, _pointer, waits=True)

again = -errno.EAGAIN
in_progress = -errno.EINPROGRESS


def error_for(status: int) -> BaseException:
    """The exception that stands for a failed status."""
    if status == CANCELLED:
        return Cancelled()
    if status == CLOSED:
        return ClosedError("the channel is closed")
    if status == -errno.ENOMEM:
        return MemoryError()
    if status > THROWN:
        return OSError(-status, os.strerror(-status))
    text = status_text(status).decode()
    if status == TIMED_OUT:
        return TimeoutError(text)
    if status == NO_SUCH_HOST:
        return socket.gaierror(socket.EAI_NONAME, text)
    return ValueError(text) if status in (BAD_ADDRESS, BAD_HANDLE) else RuntimeError(text)


def checked(result: int) -> int:
    """A count or a handle, unless it is a failed status."""
    if result < 0:
        raise error_for(result)
    return result


def bounded(name: str, value: int, least: int = 0, most: int = FOREVER) -> int:
    """An integer argument. ctypes would cut one that is out of range down to size, silently."""
    value = operator.index(value)
    if not least <= value <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {value}")
    return value


def nanoseconds(seconds: float) -> int:
    """A duration, rounded up, and 0 for one that has passed."""
    if seconds > 0:
        return math.ceil(seconds * 1_000_000_000) if seconds < 9e9 else FOREVER
    if math.isnan(max(seconds, 0)):
        raise ValueError("a time must be a number, not NaN")
    return 0


def unconverted(function: Any) -> Any:
    """The function at half the cost. It takes only ctypes objects, bytes and ints below 2**31."""
    bare = _keeping_gil[function.__name__]
    bare.restype = function.restype
    return bare


def address_of(function: Any) -> int:
    """Where a ctypes function pointer points; 0 for a null one."""
    return ctypes.cast(function, c_void_p).value or 0
