"""Builds the library into a wheel, and puts its Go source into an sdist."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

IN_SDIST = "library"
SOURCE_FILES = ("go.mod", "go.sum", "Makefile", "mk/library.mk")
SOURCE_FOLDERS = ("include", "capi", "core", "reactor", "stacks", "internal")


class LibraryHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        source = root / IN_SDIST if (root / IN_SDIST).is_dir() else root.parent.parent
        if self.target_name == "sdist":
            build_data["force_include"].update(sources_of(source))
            return
        self.out = tempfile.TemporaryDirectory()
        for file in build_library(source, Path(self.out.name)), source / "include/fern_task.h":
            if version == "editable":
                (root / "src/fern_task" / file.name).unlink(missing_ok=True)  # it may be loaded
                shutil.copy(file, root / "src/fern_task")
            else:
                build_data["force_include"][str(file)] = f"fern_task/{file.name}"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if self.target_name != "sdist":
            self.out.cleanup()


def sources_of(source: Path) -> dict[str, str]:
    files = [source / name for name in SOURCE_FILES]
    for folder in SOURCE_FOLDERS:
        files += (file for file in (source / folder).rglob("*") if file.is_file())
    paths = {file: file.relative_to(source) for file in files}
    return {
        str(file): f"{IN_SDIST}/{path}"
        for file, path in paths.items()
        if "testdata" not in path.parts and not path.name.endswith("_test.go")
    }


def build_library(source: Path, out: Path) -> Path:
    if shutil.which(os.environ.get("GO", "go")) is None:
        raise SystemExit(
            "Building fern-task from source needs Go, and `go` is not on PATH. "
            "Install it from https://go.dev/dl/, or set GO=/path/to/go."
        )
    if shutil.which("make") is None:
        raise SystemExit("Building fern-task from source needs GNU make, which is not on PATH.")
    subprocess.run(["make", "-C", source, f"OUT={out}"], check=True)
    return out / "libfern_task.so"
