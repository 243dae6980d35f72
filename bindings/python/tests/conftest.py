import faulthandler
import gc
import os
import subprocess
import sys
import textwrap

import pytest

import fern_task

PATIENCE = 120  # seconds; only a hang takes this long


@pytest.fixture(autouse=True)
def nothing_is_left(caplog):
    """Ends a test that hangs, and fails one that leaves a task or an unseen exception."""
    faulthandler.dump_traceback_later(2 * PATIENCE, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()
    left = fern_task.all_tasks()
    names = [future.name for future in left]
    for future in left:
        future.cancel()
    gc.collect(1)
    assert names == []
    assert [r.getMessage() for when in ("call", "teardown") for r in caplog.get_records(when)] == []


@pytest.fixture
def python():
    """Runs a program in an interpreter of its own."""

    def run(program, **environment):
        return subprocess.run(
            [sys.executable, "-X", "faulthandler", "-c", textwrap.dedent(program)],
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            env=os.environ | environment,
        )

    return run


@pytest.fixture
def output_of(python):
    """The words printed by a program that must succeed, and complain of nothing."""

    def run(program, **environment):
        done = python(program, **environment)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.split()

    return run
