import itertools
import socket
import time

import pytest

import fern_task as ft

HOUR = 3600


def test_an_hour_passes_at_once():
    with ft.replay(1):
        began = ft.now()
        with pytest.raises(TimeoutError), ft.timeout(HOUR):
            ft.Event().wait()
        ft.spawn(ft.sleep, HOUR).result()
        assert ft.now() - began == 2 * HOUR
    assert abs(ft.now() - time.monotonic()) < HOUR


def test_a_step_that_waits_for_a_task_holds_nothing_back():
    with ft.replay(1), ft.Reactor() as reactor:
        token = reactor.register_future(ft.spawn(ft.sleep, HOUR))
        assert ft.run(reactor, [ft.Wait(token, ft.Done)]) == [0]


def plain_story():
    story = []
    for future in [ft.spawn(story.append, name) for name in "abc"]:
        future.result()
    return tuple(story)


def coroutine_story():
    story = []

    async def tell(name):
        story.append(name)

    async def parent():
        for future in [ft.spawn(tell, name) for name in "abc"]:
            await future

    ft.spawn(parent).result()
    return tuple(story)


def blocking_story():
    story = []

    def tell(name):
        ft.sleep(HOUR)
        ft.blocking(time.sleep, time.monotonic() % 0.001)
        story.append(name)

    with ft.timeout(2 * HOUR), ft.concurrent() as scope:
        for name in "abc":
            scope.spawn(tell, name)
    return tuple(story)


@pytest.mark.parametrize("story", [plain_story, coroutine_story, blocking_story])
def test_seeds_reach_every_order_and_repeat_it(story):
    def told(seed):
        with ft.replay(seed):
            return story()

    stories = [told(seed) for seed in range(60)]
    assert set(stories) == set(itertools.permutations("abc"))
    assert [told(seed) for seed in reversed(range(60))] == stories[::-1]


def test_a_failure_names_its_seed_and_leaves_no_task():
    with pytest.raises(KeyError) as caught, ft.replay(7):
        assert ft.replay_seed() == 7
        ft.spawn(ft.Event().wait)
        raise KeyError
    assert caught.value.__notes__ == ["in a replay with seed 7"]
    assert ft.replay_seed() is None


def test_an_ignored_socket_holds_nothing_back():
    near, far = socket.socketpair()
    timed_out = pytest.raises(TimeoutError)
    with near, far, ft.replay(1), ft.replay_ignoring(near), timed_out, ft.timeout(HOUR):
        ft.wait_fd(near, ft.READABLE)


def test_misuse_is_refused():
    with pytest.raises(ValueError, match="seed"), ft.replay(-1):
        pass
    with pytest.raises(RuntimeError, match="outside any task"):
        ft.spawn(ft.replay(1).__enter__).result()


def test_the_variable_starts_a_replay(output_of):
    program = """
        import fern_task as ft
        began = ft.now()
        ft.spawn(ft.sleep, 3600).result()
        print(ft.replay_seed(), ft.now() - began)
    """
    assert output_of(program, FERN_SEED="12") == ["12", "3600.0"]
