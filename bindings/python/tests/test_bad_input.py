import copy
import ctypes
import math

import pytest

import fern_task as ft


@pytest.mark.parametrize(
    "call",
    [
        lambda: ft.spawn(5),
        lambda: ft.spawn(int, name=5),
        lambda: ft.sleep("1"),
        lambda: ft.sleep_async(None),
        lambda: ft.timeout("soon"),
        lambda: ft.blocking(None),
        lambda: ft.Channel(1.5),
        lambda: ft.Channel().send_many(5),
        lambda: ft.NativeChannel(int),
        lambda: ft.NativeChannel("q"),
        lambda: ft.NativeChannel(ctypes.py_object),
        lambda: ft.NativeChannel(ctypes.c_char_p * 2),
        lambda: ft.NativeChannel(ctypes.c_int).send("1"),
        lambda: ft.Semaphore(None),
        lambda: ft.Condition(5),
        lambda: ft.connect(("localhost", 80)),
        lambda: ft.Socket("0"),
        lambda: ft.listen("127.0.0.1:0").write("text"),
        lambda: ft.wait_fd(None, ft.READABLE),
        lambda: ft.Reactor().register("1"),
        lambda: ft.Reactor().register_future(5),
        lambda: ft.Reactor().register_channel(5, ft.READABLE),
        lambda: ft.run(None, []),
        lambda: ft.run(ft.Reactor(), [5]),
        lambda: ft.run(ft.Reactor(), [ft.Wait(None, ft.Done)]),
        lambda: copy.copy(ft.Channel()),
        lambda: copy.copy(ft.Event()),
        lambda: copy.copy(ft.Semaphore()),
        lambda: copy.copy(ft.Reactor()),
        lambda: copy.copy(ft.listen("127.0.0.1:0")),
    ],
)
def test_type_errors(call):
    with pytest.raises(TypeError):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda: ft.sleep(math.nan),
        lambda: ft.timeout(math.nan),
        lambda: ft.Channel(-1),
        lambda: ft.Channel(2**64),
        lambda: ft.Channel().receive_many(0),
        lambda: ft.NativeChannel(ctypes.c_uint8).send(256),
        lambda: ft.Semaphore(-1),
        lambda: ft.connect("no port"),
        lambda: ft.listen("127.0.0.1:99999"),
        lambda: ft.listen("127.0.0.1:0\0"),
        lambda: ft.listen("127.0.0.1:0").read(0),
        lambda: ft.listen("127.0.0.1:0").shutdown(4),
        lambda: ft.Socket(2**32),
        lambda: ft.wait_fd(0, 0),
        lambda: ft.Reactor().register(2**63),
        lambda: ft.Reactor().withdraw(12),
    ],
)
def test_value_errors(call):
    with pytest.raises(ValueError):
        call()


@pytest.mark.parametrize("seconds", [math.inf, 1e300, 10**400], ids=["inf", "float", "int"])
def test_a_huge_time_is_forever(seconds):
    with pytest.raises(TimeoutError), ft.timeout(seconds), ft.timeout(0.001):
        ft.sleep(seconds)


def test_running_out_of_descriptors_is_an_oserror_and_passes(output_of):
    program = """
        import errno, os, resource, fern_task as ft
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        hoard = []
        try:
            while True:
                hoard.append(os.dup(0))
        except OSError:
            pass
        while True:
            try:
                with ft.listen("127.0.0.1:0") as listener:
                    ft.spawn(ft.connect, listener.local_address).result()
                break
            except OSError as error:
                assert error.errno == errno.EMFILE
                os.close(hoard.pop())
        print("recovered")
    """
    assert output_of(program) == ["recovered"]
