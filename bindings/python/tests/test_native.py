import ctypes
import subprocess
import time
from pathlib import Path

import cffi
import pytest

import fern_task as ft
from fern_task import spawn, spawn_native


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("native") / "native.so"
    source = Path(__file__).with_name("native.c")
    flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-I", ft.include_path()]
    subprocess.run(["cc", *flags, "-o", path, source, ft.library_path()], check=True)
    return str(path)


@pytest.fixture
def native(path):
    return ctypes.CDLL(path)


def test_ctypes_and_cffi(native, path):
    ffi = cffi.FFI()
    ffi.cdef("int64_t twice(void *); int64_t complain(void *);")
    library = ffi.dlopen(path)
    assert spawn_native(native.twice, -21).result() == -42
    assert spawn_native(library.twice, 2**40, name="big", stack_size=1 << 16).result() == 2**41
    for argument in b"oh no", ffi.new("char[]", b"oh no"), ctypes.create_string_buffer(b"oh no"):
        with pytest.raises(ft.NativeError) as caught:
            spawn_native(library.complain, argument).result()
        assert (caught.value.code, caught.value.message) == (7, "oh no")


def test_numba():
    numba = pytest.importorskip("numba")
    assert spawn_native(numba.cfunc("int64(int64)")(lambda n: n + 1), 4).result() == 5


def test_it_runs_in_parallel_without_a_turn_of_this_thread(native):
    flag = bytearray(1)
    future = spawn_native(native.shake_hands, flag)
    while flag[0] != 1:
        pass
    assert future.is_alive()
    with pytest.raises(BufferError):
        flag.append(0)
    flag[0] = 2
    while future.is_alive():
        time.sleep(0.001)
    assert future.result() == 0


@pytest.mark.parametrize("capacity", [None, 0, 4])
def test_a_channel_is_shared_both_ways(native, capacity):
    with ft.NativeChannel(ctypes.c_int64, capacity) as numbers:
        total = spawn_native(native.add_up, numbers)
        spawn(numbers.send_many, range(101)).result()
    assert total.result() == 5050
    numbers = ft.NativeChannel(ctypes.c_int64, capacity)
    counter = spawn_native(native.count_to_100, numbers)
    assert sum(numbers) == 5050
    counter.result()


def test_cancellation_reaches_it(native):
    future = spawn_native(native.sleep_forever)
    future.cancel()
    with pytest.raises(TimeoutError), ft.timeout(0.001), ft.concurrent() as scope:
        scoped = spawn_native(native.sleep_forever, scope=scope)
    assert future.result() == scoped.result() == ft._library.CANCELLED


def test_python_callbacks_are_refused():
    signature = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)
    callback = signature(lambda _: 0)
    disguised = signature(ctypes.cast(callback, ctypes.c_void_p).value)
    for function in len, callback, disguised, cffi.FFI().callback("int64_t(void *)", len), 4096:
        with pytest.raises(TypeError, match=r"fern_task\.spawn for a Python function"):
            spawn_native(function)
    with pytest.raises(TypeError, match="GIL"):
        spawn_native(ctypes.pythonapi.PyLong_FromLong)
    with pytest.raises(ValueError, match="null"):
        spawn_native(signature())


def test_bad_arguments(native):
    for argument in ft.Channel(), "text", 1.5:
        with pytest.raises(TypeError, match="NativeChannel"):
            spawn_native(native.twice, argument)
    with pytest.raises(ValueError):
        spawn_native(native.twice, 2**64)


def test_with_no_carriers(output_of, path):
    program = f"""
        import ctypes, fern_task as ft
        numbers = ft.NativeChannel(ctypes.c_int64, 0)
        ft.spawn_native(ctypes.CDLL({path!r}).count_to_100, numbers)
        ft.spawn_native(ctypes.CDLL({path!r}).sleep_forever)
        print(sum(numbers))
    """
    assert output_of(program, FERN_CARRIERS="0") == ["5050"]
