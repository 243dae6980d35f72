import errno
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

import fern_task as ft
from fern_task import Done, Wait, run, select, sleep, spawn, timeout


@pytest.fixture
def reactor():
    with ft.Reactor() as reactor:
        yield reactor
        assert reactor.pending() == 0


def after(reactor, awaits, result, dropped=None):
    if awaits == 0:
        return Done(result)
    return Wait(
        reactor.register(0),
        lambda _: after(reactor, awaits - 1, result, dropped),
        None if dropped is None else lambda: dropped.append(result),
    )


def test_poll_drains_oldest_first(reactor):
    assert reactor.poll() == []
    tokens = [reactor.register(value) for value in (5, -6, 2**62)]
    assert reactor.pending() == 3
    assert reactor.poll() == list(zip(tokens, (5, -6, 2**62), strict=True))


def test_poll_parks_only_its_task(reactor):
    channel = ft.Channel()
    token = reactor.register_channel(channel, ft.READABLE)
    spawn(lambda: sleep(0.001) or channel.send("item"))
    assert spawn(reactor.poll_async).result() == [(token, ft.READABLE)]
    assert channel.try_receive() == "item"


def test_run_gives_results_in_step_order(reactor):
    timer = Wait(reactor.register_timer(0.002, 9), Done)
    steps = [timer, after(reactor, 3, "a"), Done(None), after(reactor, 1, [])]
    assert run(reactor, steps) == [9, "a", None, []]
    assert run(reactor, []) == []


def test_select_prefers_fewer_awaits_then_the_lower_index(reactor):
    dropped = []
    steps = [after(reactor, awaits, name, dropped) for name, awaits in enumerate([3, 2, 2])]
    assert select(reactor, steps) == (1, 1)
    assert dropped == [0, 2]
    assert select(reactor, [after(reactor, 1, 3, dropped), Done("x"), Done("y")]) == (1, "x")
    assert dropped == [0, 2, 3]


def test_steps_that_can_never_wake(reactor):
    token = reactor.register(0)
    reactor.withdraw(token)
    with pytest.raises(ft.DryError) as caught:
        run(reactor, [Wait(token, Done), after(reactor, 2, "fine")])
    assert caught.value.results == [-1, "fine"]
    with pytest.raises(ft.DryError) as caught:
        select(reactor, [Wait(token, Done)])
    assert caught.value.results == (-1, -1)


def test_a_second_step_on_a_token_is_busy(reactor):
    token = reactor.register_timer(0.001, 1)
    assert run(reactor, [Wait(token, Done), Wait(token, Done)]) == [1, -errno.EBUSY]


def test_a_completion_that_nobody_waits_on_does_not_wake_the_run(reactor):
    kept = reactor.register(3)
    assert run(reactor, [Wait(reactor.register_timer(0.005), lambda _: Wait(kept, Done))]) == [3]


def test_waiting_steps_are_dropped_on_a_timeout_or_an_exception(reactor):
    dropped = []

    def sleeper():
        return Wait(reactor.register_timer(1000), Done, lambda: dropped.append(True))

    for seconds in 0, 0.002:
        with pytest.raises(TimeoutError), timeout(seconds):
            run(reactor, [sleeper()])
    with pytest.raises(ZeroDivisionError):
        run(reactor, [Wait(reactor.register(0), lambda value: 1 / value), sleeper()])
    with pytest.raises(TypeError, match="Done or Wait"):
        run(reactor, [Wait(reactor.register(0), int), sleeper()])
    assert len(dropped) == 4


def test_futures_descriptors_and_deadlines(reactor):
    left, right = socket.socketpair()
    with ft.Socket(left.detach()) as ours, right:
        future = spawn(lambda: sleep(0.001) or right.send(b"hi"))
        late = reactor.register_timer(1000)
        reactor.set_timeout(late, 0.001)
        steps = [
            Wait(reactor.register_future(future), lambda _: Done(future.result())),
            Wait(reactor.register_fd(ours, ft.READABLE), lambda _: Done(ours.try_read())),
            Wait(reactor.register_fd(right, ft.WRITABLE), Done),
            Wait(late, Done),
        ]
        results = spawn(ft.run_async, reactor, steps).result()
    assert results == [2, b"hi", ft.WRITABLE, ft.TIMED_OUT]


def test_a_future_that_keeps_losing_does_not_collect_watchers(reactor):
    future = spawn(sleep, 1000)
    for _ in range(3):
        assert select(reactor, [Wait(reactor.register_future(future), Done), Done(1)]) == (1, 1)
        reactor.withdraw(reactor.register_future(future))
        reactor.set_timeout(token := reactor.register_future(future), 0)
        assert reactor.poll() == [(token, ft.TIMED_OUT)]
    assert not future._waiters
    future.cancel()
    future.wait()


def test_misuse(reactor):
    with pytest.raises(RuntimeError, match="already"):
        run(reactor, [Wait(reactor.register(0), lambda _: reactor.poll())])
    with ThreadPoolExecutor() as pool, pytest.raises(RuntimeError, match="thread"):
        pool.submit(reactor.register, 1).result()
    closed = ft.Reactor()
    closed.close()
    with pytest.raises(ValueError):
        closed.register(1)
