"""Starts the `esmc` command, which the wheel carries in this folder.

It is a package of its own, so that a command does not wait for xarray to be imported.
"""

import os
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    # Python ignores these, and a program that it becomes would too.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "esmc"), ["esmc", *sys.argv[1:]])
