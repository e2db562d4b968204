"""The build backend: maturin's, with the `esmc` command beside the extension.

A wheel from here loads LLVM and NetCDF from the machine that built it. `scripts/release` makes one that carries them,
and names the folder of their licences in `ESMC_LICENSES`.
"""

import contextlib
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import maturin

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
COMMAND = HERE / "esmc_command" / "esmc"
LICENSES = HERE / "esmc" / "licenses"


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    wheel_directory = str(Path(wheel_directory).resolve())
    with contextlib.chdir(HERE), _staged():
        return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Any = None) -> str:
    metadata_directory = str(Path(metadata_directory).resolve())
    with contextlib.chdir(HERE):
        return str(maturin.prepare_metadata_for_build_wheel(metadata_directory, config_settings))


@contextlib.contextmanager
def _staged() -> Iterator[None]:
    """Puts the command and the licences where `pyproject.toml` tells maturin to find them."""
    try:
        subprocess.run(["strip", "-o", COMMAND, _build_command()], check=True)
        LICENSES.mkdir(exist_ok=True)
        if notices := os.environ.get("ESMC_LICENSES"):
            shutil.copytree(notices, LICENSES, dirs_exist_ok=True)
        for licence in ROOT.glob("LICENSE-*"):
            shutil.copy(licence, LICENSES)
        yield
    finally:
        COMMAND.unlink(missing_ok=True)
        shutil.rmtree(LICENSES, ignore_errors=True)


def _build_command() -> str:
    """Gives the program's path, which is wherever cargo has been told to build."""
    command = "cargo build --release --locked --package=esmc-cli --message-format=json-render-diagnostics"
    lines = subprocess.run(command.split(), check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return str(next(path for line in lines if (path := json.loads(line).get("executable"))))
