import contextvars
import functools
import gc
import sys
import time
import traceback
import weakref

import pytest

import fern_task as ft
from fern_task import sleep, sleep_async, spawn


def plain(function, *args):
    sleep(0)
    return function(*args)


async def coroutine(function, *args):
    await sleep_async(0)
    return function(*args)


async def at_once(function, *args):
    return function(*args)


def plain_awaiter(future):
    return future().result()


async def coroutine_awaiter(future):
    return await future()


kinds = pytest.mark.parametrize("kind", [plain, coroutine, at_once])
awaiters = pytest.mark.parametrize("awaiter", [plain_awaiter, coroutine_awaiter])


def fail():
    raise KeyError("lost")


@kinds
@awaiters
def test_result(kind, awaiter):
    assert spawn(awaiter, lambda: spawn(kind, divmod, 7, 2)).result() == (3, 1)


@kinds
@awaiters
def test_exception_keeps_its_traceback(kind, awaiter):
    with pytest.raises(KeyError) as caught:
        spawn(awaiter, lambda: spawn(kind, fail)).result()
    names = [frame.name for frame in traceback.extract_tb(caught.tb)]
    assert names[-2:] == [kind.__name__, "fail"]
    assert awaiter.__name__ in names


def test_spawn_and_is_alive_run_nothing():
    ran = []
    future = spawn(ran.append, 1)
    assert future.is_alive()
    assert ran == []
    future.wait()
    assert not future.is_alive()
    assert future.result() is future.result() is None


def test_whatever_gives_a_coroutine_is_awaited():
    class Callable:
        async def __call__(self):
            return await coroutine(int, "3")

    futures = [
        spawn(coroutine(int, "0")),
        spawn(lambda: coroutine(int, "1")),
        spawn(functools.partial(coroutine, int), "2"),
        spawn(Callable()),
    ]
    assert [future.result() for future in futures] == [0, 1, 2, 3]


def test_both_kinds_take_turns_in_order():
    turns = []

    def first(name):
        for _ in range(3):
            turns.append(name)
            sleep(0)

    async def second(name):
        for _ in range(3):
            turns.append(name)
            await sleep_async(0)

    for future in [spawn(first, "a"), spawn(first, "b"), spawn(second, "c"), spawn(first, "d")]:
        future.result()
    assert "".join(turns) == "abcd" * 3


def test_sleep_lasts_long_enough():
    start = time.monotonic()
    sleep(0.01)
    spawn(sleep, 0.01).result()
    spawn(sleep_async, 0.01).result()
    sleep(-1)
    assert time.monotonic() - start >= 0.03


@pytest.mark.parametrize("started", [False, True])
def test_cancellation_is_sticky_and_lets_finally_wait(started):
    log = []

    def first():
        try:
            sleep(1000)
        finally:
            with pytest.raises(ft.Cancelled):
                sleep(0)
            with ft.shield():
                sleep(0.001)
            log.append("plain")

    async def second():
        try:
            while True:
                await sleep_async(0)
        finally:
            with pytest.raises(ft.Cancelled):
                await sleep_async(1000)
            with ft.shield():
                await sleep_async(0.001)
            log.append("coroutine")

    for function in first, second:
        future = spawn(function)
        if started:
            sleep(0)
        future.cancel()
        with pytest.raises(ft.TaskCancelledError, match=function.__name__):
            future.result()
    assert log == ["plain", "coroutine"]


@awaiters
def test_cancelling_an_awaiter_cancels_and_joins(awaiter):
    def stubborn():
        try:
            sleep(1000)
        except ft.Cancelled:
            with ft.shield():
                sleep(0.001)
        return "tidy"

    child = spawn(stubborn)
    parent = spawn(awaiter, lambda: child)
    sleep(0)
    parent.cancel()
    assert parent.result() == "tidy"


def test_wait_leaves_the_task_alone():
    go = ft.Event()
    future = spawn(go.wait)
    with pytest.raises(TimeoutError), ft.timeout(0.001):
        future.wait()
    go.set()
    assert future.result() is None


def test_many_may_await_one():
    shared = spawn(plain, int, "5")
    futures = [spawn(a, lambda: shared) for a in [plain_awaiter, coroutine_awaiter] * 3]
    assert [future.result() for future in futures] == [5] * 6


def test_a_task_that_swallows_cancellation_starves_nobody():
    stop = []

    def deaf():
        while not stop:
            try:
                ft.Channel().receive()
            except ft.Cancelled:
                continue

    future = spawn(deaf)
    future.cancel()
    sleep(0.001)
    stop.append(True)
    future.result()
    assert stop


@pytest.mark.parametrize("busy", ["send", "await"])
def test_a_task_that_never_has_to_wait_lets_a_timer_fire(busy):
    async def spin():
        channel = ft.Channel()
        while timer.is_alive():
            await (channel.send_async(0) if busy == "send" else spawn(at_once, int))
        return True

    timer = spawn(sleep, 0.002)
    assert spawn(spin).result()


@kinds
@awaiters
def test_context_variables_are_per_task(kind, awaiter):
    variable = contextvars.ContextVar("variable")

    def swap(new):
        old = variable.get()
        variable.set(new)
        return old

    variable.set("host")
    assert [spawn(awaiter, lambda: spawn(kind, swap, 1)).result() for _ in range(2)] == ["host"] * 2
    assert variable.get() == "host"


def test_context_survives_switches():
    variable = contextvars.ContextVar("variable")

    def first(value):
        variable.set(value)
        sleep(0)
        return variable.get()

    async def second(value):
        variable.set(value)
        await sleep_async(0)
        return variable.get()

    futures = [spawn([first, first, second][i % 3], i) for i in range(9)]
    assert [future.result() for future in futures] == list(range(9))


def test_tasks_that_switch_inside_except_keep_their_exceptions():
    def first(number):
        try:
            raise ValueError(number)
        except ValueError:
            sleep(0)
            assert spawn(at_once, sys.exception).result() is None
            return sys.exception().args[0]

    async def second(number):
        try:
            raise ValueError(number)
        except ValueError:
            await sleep_async(0)
            assert await spawn(at_once, sys.exception) is None
            return sys.exception().args[0]

    futures = [spawn([first, first, second][i % 3], i) for i in range(9)]
    assert [future.result() for future in futures] == list(range(9))


@kinds
def test_what_10000_tasks_held_is_released_without_the_collector(kind):
    class Thing:
        pass

    variable = contextvars.ContextVar("variable")
    alive = weakref.WeakSet()

    def new():
        alive.add(thing := Thing())
        return thing

    def body(argument):
        variable.set(new())
        return new()

    gc.disable()
    try:
        futures = [spawn(kind, body, new()) for _ in range(10_000)]
        while futures:
            futures.pop().result()
        assert len(alive) == 0
    finally:
        gc.enable()


def test_a_burst_of_tasks_is_not_kept():
    def pooled():
        return sum(type(thing) is ft._task.Task for thing in gc.get_objects())

    for _ in range(2):
        futures = [spawn(at_once, int, i) for i in range(40_000)]
        assert sum(future.result() for future in futures) == sum(range(40_000))
        gc.collect()
        assert pooled() < 20_000


def test_long_chains_of_awaits_need_no_recursion():
    def first(depth):
        return spawn(first, depth - 1).result() + 1 if depth else 0

    async def second(depth):
        return await spawn(second, depth - 1) + 1 if depth else 0

    assert spawn(first, 3000).result() == spawn(second, 3000).result() == 3000


def test_endless_recursion_is_an_exception(caplog):
    def dive():
        sleep(0)
        dive()

    async def dive_async():
        await spawn(at_once, int)
        await dive_async()

    def dive_receiving():
        spawn(channel.try_send, 0)
        channel.receive()
        dive_receiving()

    channel = ft.Channel()
    for function in dive, dive_async, dive_receiving:
        for call in spawn(function).result, function:
            if call is not dive_async:
                other = spawn(sleep, 0.001)
                with pytest.raises(RecursionError):
                    call()
                other.result()
    sleep(0)
    channel.try_send("last")
    assert "last" in channel.receive_many()
    gc.collect()
    caplog.clear()


@kinds
def test_an_exception_that_nobody_retrieves_is_reported(kind, caplog):
    future = spawn(kind, fail, name="forgotten")
    future.wait()
    assert caplog.text == ""
    del future
    assert "'forgotten'" in caplog.text
    assert "KeyError: 'lost'" in caplog.text
    caplog.clear()


def test_tasks_are_listed_with_names_and_stacks():
    def inner():
        sleep(1000)

    async def inner_async():
        await sleep_async(1000)

    def outer():
        inner()

    async def outer_async():
        await inner_async()

    with ft.concurrent() as scope:
        first, second = scope.spawn(outer, name="first"), scope.spawn(outer_async)
        sleep(0)
        assert set(ft.all_tasks()) == {first, second}
        assert first.name == "first"
        assert second.name.endswith("outer_async")
        assert [frame.name for frame in first.stack()] == ["outer", "inner"]
        assert [frame.name for frame in second.stack()] == ["outer_async", "inner_async"]
        scope.cancel()
    future = spawn(ft.current_task)
    assert future.result() is future
    assert ft.current_task() is None


def test_an_async_generator_that_is_dropped_may_wait_as_it_closes():
    closed = ft.Event()

    async def numbers():
        try:
            yield 1
        finally:
            await sleep_async(0.001)
            closed.set()

    async def first():
        async for number in numbers():
            return number

    assert spawn(first).result() == 1
    closed.wait()


def test_misuse_is_explained():
    async def waits_plainly():
        sleep(0)

    class Foreign:
        def __await__(self):
            yield "a stranger's future"

    async def awaits_foreign():
        await Foreign()

    with pytest.raises(RuntimeError, match="_async"):
        spawn(waits_plainly).result()
    for function in awaits_foreign, lambda: awaits_foreign():
        with pytest.raises(TypeError, match="another event loop"):
            spawn(function).result()
    with pytest.raises(RuntimeError, match="itself"):
        spawn(lambda: ft.current_task().result()).result()
    with pytest.raises(TypeError, match="argument"):
        spawn(waits_plainly, 1).result()


def test_a_finalizer_cannot_wait_between_tasks():
    errors = []

    class Waits:
        def __del__(self):
            try:
                sleep(0)
            except RuntimeError as error:
                errors.append(error)

    spawn(Waits)
    sleep(0)
    assert len(errors) == 1
