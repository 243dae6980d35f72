"""Installs the package as users do, in fresh environments outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest
from test_examples import EXAMPLES, ROOT, check_example

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
CLEAN = {
    name: value
    for name, value in os.environ.items()
    if name not in ("PYTHONPATH", "MAKEFLAGS", "MAKELEVEL")
}


def call(*command, **options):
    subprocess.run(command, check=True, env=CLEAN, **options)


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """An sdist, and the wheel that pip makes of it, as it does to install one."""
    folder = tmp_path_factory.mktemp("dist")
    source = ROOT / "bindings/python"
    call(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", folder, cwd=source)
    call(*PIP, "wheel", "-q", "--no-deps", "-w", folder, *folder.glob("*.tar.gz"))
    return folder


@pytest.fixture
def git_url(tmp_path):
    """A repository of the checkout's files as they are now, committed or not."""
    copy = tmp_path / "repository"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".git", "build", "target"))
    git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in ["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]:
        call(*git, *arguments)
    return f"git+{copy.as_uri()}#subdirectory=bindings/python"


@pytest.mark.parametrize("source", ["*.whl", "git"])
def test_a_fresh_install_runs_the_examples(source, request, dist, tmp_path):
    requirement = request.getfixturevalue("git_url") if source == "git" else next(dist.glob(source))
    interpreter = tmp_path / "venv/bin/python"
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    call(*PIP, "--python", interpreter, "install", "-q", requirement)
    for name in EXAMPLES:
        check_example(name, interpreter, cwd=tmp_path, env=CLEAN)


def test_the_wheel_is_for_this_platform_and_any_python(dist):
    (wheel,) = dist.glob("*.whl")
    assert wheel.name.endswith(f"-py3-none-{sysconfig.get_platform().replace('-', '_')}.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {"fern_task/py.typed", "fern_task/fern_task.h"} < set(archive.namelist())


def test_a_missing_go_is_named(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    done = subprocess.run(
        command,
        cwd=ROOT / "bindings/python",
        env={"PATH": tmp_path},
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    assert "needs Go" in done.stderr
