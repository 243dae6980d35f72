"""C functions as tasks, on the library's own stacks."""

import ctypes
import os
import sys
from ctypes import byref, c_int64, c_void_p
from typing import Any

from . import _library as lib
from ._channel import NativeChannel
from ._driver import begin_wait, this_driver
from ._errors import NativeError
from ._future import Future, spawn
from ._regions import Scope
from ._task import SUSPEND, Task


def _start(function: int, argument: Any, **options: Any) -> int:
    settings = lib.SpawnOptions(ctypes.sizeof(lib.SpawnOptions), **options)
    return lib.checked(lib.spawn_with(function, argument, byref(settings)))


async def _join(task: Task, handle: int) -> int:
    """Waits for a future of the library's, passes cancellation on to it, and consumes it."""
    try:
        while lib.is_alive(handle):
            if task.cancelled:
                lib.cancel(handle)
            task.claim(lib.reactor_register_future(task.driver.reactor, handle))
            await SUSPEND
    except BaseException:  # in the host, so the task only waits, and ends once cancelled
        lib.cancel(handle)
        lib.await_(handle, None)
        raise
    result = c_int64()
    status = lib.await_(handle, byref(result))
    if status == lib.THROWN:
        raise NativeError(result.value, lib.thrown_message().decode(errors="backslashreplace"))
    lib.checked(status)
    return result.value


async def call_waiting(function: Any, argument: int | bytes) -> int:
    """Makes a call of the library's that waits, in a native task of this thread.

    Made directly, it would stop all of the thread's Python tasks.
    """
    task = await begin_wait()
    copied = len(argument) + 1 if isinstance(argument, bytes) else 0
    handle = _start(lib.address_of(function), argument, flags=lib.STAY, arg_size=copied)
    return await _join(task, handle)


_dladdr = ctypes.PYFUNCTYPE(ctypes.c_int, c_void_p, c_void_p)(("dladdr", ctypes.CDLL(None)))


def _cffi_address(value: object) -> tuple[str, int] | None:
    """The kind and address of a cffi object."""
    backend = sys.modules.get("_cffi_backend")
    if backend is None:
        return None
    ffi = backend.FFI()
    if not isinstance(value, ffi.CData):
        return None
    return ffi.typeof(value).kind, int(ffi.cast("uintptr_t", value))


def _function_address(function: Any) -> int:
    if type(function).__module__.startswith("numba.") and hasattr(function, "native_name"):
        return int(function.address)
    address = None
    if isinstance(function, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        address = lib.address_of(function)
        if function._flags_ & ctypes._FUNCFLAG_PYTHONAPI:  # type: ignore[attr-defined]
            raise TypeError("a native task runs without the GIL: load its library with CDLL")
    elif (found := _cffi_address(function)) and found[0] == "function":
        address = found[1]
    if address == 0:
        raise ValueError("the function pointer is null")
    # A callback's code is made at run time, so it lies in no library.
    if address is None or not _dladdr(address, (c_void_p * 4)()):
        raise TypeError(
            "spawn_native needs a C function of a shared library (ctypes or cffi), or a numba "
            f"cfunc, not {function!r}. Python code cannot run on a native task's stack: use "
            "fern_task.spawn for a Python function, or fern_task.blocking to run it on a thread"
        )
    return address


def _argument_address(argument: Any) -> tuple[int, object]:
    """The `void *` for an argument, and what keeps that memory in place."""
    if argument is None:
        return 0, None
    if isinstance(argument, int):
        return lib.bounded("argument", argument, -(2**63), 2**64 - 1) % 2**64, None
    if isinstance(argument, NativeChannel):
        return argument.handle, argument
    if isinstance(argument, bytes | c_void_p | ctypes.c_char_p | ctypes._Pointer):
        return lib.address_of(argument), argument
    if (found := _cffi_address(argument)) and found[0] in ("pointer", "array"):
        return found[1], argument
    try:
        pinned = (ctypes.c_char * 0).from_buffer(argument)
    except TypeError:
        raise TypeError(
            "a native task's argument must be None, an int, a NativeChannel, bytes, a pointer, "
            f"or a writable contiguous buffer, not {type(argument).__name__}"
        ) from None
    return ctypes.addressof(pinned), pinned


class _NativeFuture(Future[int]):
    """Its Python task only waits for the native one, which needs no turn of this thread."""

    __slots__ = ("_handle",)
    _handle: int

    def is_alive(self) -> bool:
        return bool(lib.is_alive(self._handle))

    def cancel(self) -> None:
        lib.cancel(self._handle)
        super().cancel()


async def _await_native(handle: int, kept_alive: object) -> int:
    return await _join(this_driver().current, handle)


def spawn_native(
    function: object,
    argument: object = None,
    *,
    name: str | None = None,
    stack_size: int = 0,
    scope: Scope | None = None,
) -> Future[int]:
    """Runs `int64_t function(void *argument)` on the carrier pool, in parallel and without the GIL.

    `function` comes from ctypes or cffi, or is a numba `cfunc`. A NativeChannel is passed as its
    handle, an int as itself, and a buffer or a ctypes object as its address. Both are kept alive
    until the task ends.
    """
    address = _function_address(function)
    pointer, pinned = _argument_address(argument)
    stack_size = lib.bounded("stack_size", stack_size, 0, lib.MAX_STACK_SIZE)
    if not isinstance(scope, Scope | None):
        raise TypeError(f"scope must come from fern_task.concurrent, not {scope!r}")
    if name is None:
        name = str(getattr(function, "__name__", "native"))
    # The Python task comes first: once the native one runs, nothing may fail.
    waiter = (spawn if scope is None else scope.spawn)(_await_native, 0, None, name=name)
    task: Any = waiter._task
    future = task.future = _NativeFuture()
    future._task, future._waiters = task, None
    try:
        label = name.encode(errors="backslashreplace")
        future._handle = _start(address, pointer, name=label, stack_size=stack_size)
    except BaseException:
        task.function, task.args = _nothing, ()
        raise
    task.args = (future._handle, (function, pinned))
    return future


async def _nothing() -> None:
    pass


def library_path() -> str:
    """The shared library, for native code to link with. It is loaded with its symbols global."""
    return lib.PATH


def include_path() -> str:
    """The folder that holds fern_task.h."""
    return os.path.dirname(lib.PATH)
