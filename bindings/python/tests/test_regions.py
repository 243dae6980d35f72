import random

import pytest

import fern_task as ft
from fern_task import concurrent, shield, sleep, sleep_async, spawn, timeout


def fail(message):
    raise ValueError(message)


def test_timeout_raises_at_its_own_block():
    with timeout(1000), timeout(None):
        with pytest.raises(TimeoutError), timeout(0.001):
            sleep(1000)
        sleep(0)


def test_an_outer_timeout_passes_through_an_inner_one():
    with pytest.raises(TimeoutError, match=r"0\.001"), timeout(0.001):
        try:
            with timeout(1000):
                sleep(1000)
        except Exception:
            pytest.fail("the inner block caught it")


def test_timeout_in_a_coroutine():
    async def body():
        with pytest.raises(TimeoutError), timeout(0.001):
            while True:
                await sleep_async(0)
        with pytest.raises(TimeoutError):
            async with timeout(0.001):
                await spawn(sleep, 1000)
        await sleep_async(0)

    spawn(body).result()


def test_a_timeout_that_has_ended_never_fires():
    with timeout(0.001):
        pass
    assert spawn(sleep, 0.005).result() is None


def test_a_timeout_works_inside_a_shield():
    with pytest.raises(TimeoutError, match="after 0 s"), timeout(0):
        with shield():
            sleep(0.001)
            with pytest.raises(TimeoutError), timeout(0.001):
                sleep(1000)
            sleep(0)
        sleep(1000)


def waits():
    channel, event, lock = ft.Channel(), ft.Event(), ft.Lock()
    channel.send(1)
    event.set()
    done = spawn(int)
    done.wait()
    return [
        lambda: sleep(0),
        lambda: sleep(1000),
        lambda: channel.send(2),
        channel.receive,
        lambda: channel.send_many([2]),
        channel.receive_many,
        event.wait,
        lock.acquire,
        ft.Semaphore().acquire,
        done.wait,
        lambda: ft.blocking(pytest.fail),
        lambda: ft.listen("127.0.0.1:0"),
        ft.Reactor().poll,
        lambda: ft.run(ft.Reactor(), []),
    ], channel


def test_every_wait_fails_at_once_when_cancelled_and_has_no_effect():
    calls, channel = waits()
    for call in calls:
        with pytest.raises(TimeoutError), timeout(0):
            call()
    assert channel.receive_many() == [1]


def test_a_scope_joins_its_tasks_and_theirs():
    log = []

    def child():
        sleep(0.001)
        scope.spawn(log.append, "grandchild")

    with concurrent() as scope:
        future = scope.spawn(child)
    assert not future.is_alive()
    assert log == ["grandchild"]
    with pytest.raises(RuntimeError, match="not open"):
        scope.spawn(int)
    with pytest.raises(RuntimeError, match="once"), scope:
        pass


def test_the_first_error_cancels_the_rest_and_none_is_lost():
    def fails_in_clean_up():
        try:
            sleep(1000)
        finally:
            fail("second")

    with pytest.raises(ExceptionGroup) as caught, concurrent() as scope:
        scope.spawn(fails_in_clean_up)
        scope.spawn(sleep, 1000)
        scope.spawn(fail, "first")
        try:
            sleep(1000)
        finally:
            fail("block")
    assert [str(error) for error in caught.value.exceptions] == ["first", "second", "block"]


def test_an_error_that_the_block_raises_again_comes_once():
    async def body():
        async with concurrent() as scope:
            await scope.spawn(fail, "once")

    with pytest.raises(ExceptionGroup) as caught:
        spawn(body).result()
    assert len(caught.value.exceptions) == 1


def test_cancelling_a_scope_is_quiet():
    with concurrent() as scope:
        early = scope.spawn(sleep, 1000)
        scope.cancel()
        late = scope.spawn(sleep, 1000)
        sleep(1000)
    sleep(0)
    for future in early, late:
        with pytest.raises(ft.TaskCancelledError):
            future.result()


def test_cancellation_flows_down_a_deep_tree():
    ended = []

    async def level(depth):
        try:
            async with concurrent() as scope:
                if depth:
                    scope.spawn(level, depth - 1)
                else:
                    bottom.set()
                    await sleep_async(1000)
        finally:
            ended.append(depth)

    bottom = ft.Event()
    future = spawn(level, 2000)
    bottom.wait()
    future.cancel()
    future.wait()
    assert ended == list(range(2001))


def test_a_shield_protects_a_scope():
    with timeout(0), shield(), concurrent() as scope:
        future = scope.spawn(sleep, 0.002)
    assert future.result() is None


def test_a_coroutine_must_use_async_with():
    async def body():
        with concurrent():
            pass

    with pytest.raises(RuntimeError, match="coroutine"):
        spawn(body).result()


def test_a_generator_that_is_left_inside_a_block_does_not_cancel_the_next_task():
    def numbers():
        with timeout(0):
            yield 1

    kept = numbers()
    assert spawn(next, kept).result() == 1
    assert spawn(sleep, 0.001).result() is None
    kept.close()


def test_blocks_may_end_out_of_order():
    outer, inner = timeout(0), timeout(1000)
    outer.__enter__()
    with inner:
        outer.__exit__(None, None, None)
        sleep(0.001)
    assert spawn(int).result() == 0


@pytest.mark.parametrize("seed", range(8))
def test_each_item_arrives_once_whatever_is_cancelled(seed):
    generator = random.Random(seed)
    channel = ft.Channel(generator.choice([0, 1, 5]))
    sent, received = [], []

    def send(items):
        try:
            if len(items) == 1:
                channel.send(items[0])
            else:
                channel.send_many(items)
        except ft.Cancelled as error:
            sent.extend(items[: getattr(error, "sent", 0)])
            raise
        sent.extend(items)

    async def receive():
        while True:
            received.append(await channel.receive_async())
            received.extend(await channel.receive_many_async(3))

    def branch(depth):
        with concurrent() as scope:
            futures = [scope.spawn(receive)]
            for _ in range(6):
                items = [object() for _ in range(generator.choice([1, 1, 9]))]
                futures.append(scope.spawn(send, items))
                if depth and generator.random() < 0.5:
                    futures.append(scope.spawn(branch, depth - 1))
                if generator.random() < 0.5:
                    sleep(0)
                if generator.random() < 0.3:
                    generator.choice(futures).cancel()
            sleep(generator.random() / 1000)
            scope.cancel()

    branch(4)
    channel.close()
    received.extend(channel)
    assert sent
    assert sorted(map(id, sent)) == sorted(map(id, received))
    assert not channel._held
    assert not channel._batches
