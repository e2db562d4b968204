#!/usr/bin/env python3
"""Kill `esmc run` and fill its disk at random, and check what is left of its output and its caches.

Each trial runs a model that downloads its data from a server on loopback, compiles with LLVM into an empty cache, and
writes one format and a plot, half of the time over an earlier run's. It ends in one of three ways:

  kill  SIGKILL at a random moment
  call  SIGKILL as a random call that changes a file begins, which finds the briefest windows (needs strace)
  disk  a disk with a random number of bytes or files free (a tmpfs that only this script sees)

Then the output must be the earlier one, or open and hold the first records of an unbroken run, bit for bit. A restart
from it must reach the same end, and a run with the caches as they were left must give the same bits.
"""

import argparse
import collections
import contextlib
import dataclasses
import functools
import http.server
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import numpy.typing as npt
import xarray as xr

Table = npt.NDArray[np.float64]

CELLS = 700  # A record is longer than a page, so that a kill can cut one.
HOURS = 24
RECORDS = 145
FORMATS = ("csv", "nc", "zarr")
CHANGES = "write,pwrite64,ftruncate,mkdir,mkdirat,linkat,unlink,unlinkat,rename,renameat,renameat2"
PAGE = 4096


class Lost(Exception):
    """What is left breaks a promise."""


def require(holds: object, promise: str) -> None:
    if not holds:
        raise Lost(promise)


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[str]:
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietFiles, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def write_case(folder: Path, url: str) -> None:
    """The soil of the examples, on more cells and with its weather on a server."""
    document = json.loads((Path(__file__).parent.parent / "examples/data/soil.esm").read_text())
    document["index_sets"]["x"]["size"] = CELLS
    document["solver"]["time_span"]["end"] = HOURS * 3600
    document["data_sources"]["Weather"]["source"]["url_template"] = f"{url}/weather.nc"
    (folder / "soil.esm").write_text(json.dumps(document))
    hours = np.arange(HOURS + 2.0)
    air = 15 + 8 * np.sin(hours[:, None] / 4 + np.arange(CELLS) / 50)
    dates = ("time", hours, {"units": "hours since 2024-07-01"})
    xr.Dataset({"t2m": (("time", "x"), air)}, {"time": dates}).to_netcdf(folder / "weather.nc")


def read(path: Path) -> Table:
    """The time and the cells of each record, as a user's tools read them."""
    if path.suffix == ".csv":
        text = path.read_text()
        require(text.endswith("\n"), "the last row is whole")
        return np.array([row.split(",") for row in text.splitlines()[1:]], dtype=float).reshape(-1, 1 + CELLS)
    with xr.open_dataset(path, engine="zarr" if path.suffix == ".zarr" else "netcdf4", decode_times=False) as data:
        return np.column_stack([data["t"].values, data["Soil.T"].values])


def is_whole_plot(path: Path) -> bool:
    if path.suffix == ".png":
        return path.read_bytes()[-8:-4] == b"IEND"
    return ElementTree.parse(path).getroot().tag.endswith("svg")


def copy(source: Path, folder: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, folder / source.name)
    else:
        shutil.copy(source, folder)


@dataclasses.dataclass
class Trial:
    output: str
    plot: str
    has_earlier: bool


class Bench:
    """The unbroken runs, and a folder in which others are broken."""

    def __init__(self, esmc: str, scratch: Path) -> None:
        self.esmc = esmc
        self.scratch = scratch
        self.disk = scratch / "disk"
        self.earlier = scratch / "earlier"
        self.disk.mkdir()
        self.earlier.mkdir()
        self.mount("-t", "tmpfs", "none")
        outputs = [word for ending in FORMATS for word in ("-o", f"{self.earlier}/out.{ending}")]
        plots = [word for ending in ("svg", "png") for word in ("--plot", f"{self.earlier}/plot.{ending}")]
        self.finish("--set", "lag=9000", "--points", "3", *outputs, *plots)
        self.finish("--points", str(RECORDS), "-o", "whole.csv")
        self.expected = read(self.disk / "whole.csv")
        self.expected_earlier = read(self.earlier / "out.csv")

    def mount(self, *options: str) -> None:
        subprocess.run(["mount", *options, self.disk], check=True)

    def start(self, *flags: str, under: tuple[str, ...] = ()) -> "subprocess.Popen[bytes]":
        command = [*under, self.esmc, "run", str(self.scratch / "soil.esm"), "--download", "--backend", "llvm", *flags]
        caches = {"XDG_CACHE_HOME": str(self.disk / "cache"), "ESMC_CODE_CACHE_MB": "", "no_proxy": "127.0.0.1"}
        pipe = subprocess.PIPE
        return subprocess.Popen(command, cwd=self.disk, env=os.environ | caches, stdout=pipe, stderr=pipe)

    def finish(self, *flags: str) -> None:
        run = self.start(*flags)
        _, messages = run.communicate()
        require(run.returncode == 0, f"a later run finishes: {messages.decode()}")

    def begin(self, trial: Trial, under: tuple[str, ...] = ()) -> "subprocess.Popen[bytes]":
        """Standard output is the last to get each record, and so tells how many the file must have."""
        return self.start("--points", str(RECORDS), "-o", trial.output, "--plot", trial.plot, "-o", "-", under=under)

    def clear(self, trial: Trial) -> None:
        for entry in self.disk.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        if trial.has_earlier:
            copy(self.earlier / trial.output, self.disk)
            copy(self.earlier / trial.plot, self.disk)

    def kill(self, trial: Trial, rng: random.Random) -> tuple[int, bytes]:
        """Half of the moments fall after the first row, so that compiling does not take them all."""
        since = time.monotonic()
        self.begin(trial).communicate()
        duration = time.monotonic() - since
        self.clear(trial)

        run = self.begin(trial)
        assert run.stdout
        timer = threading.Timer(rng.uniform(0, duration), run.kill)
        rows = b""
        if rng.random() < 0.5:
            rows = b"".join(run.stdout.readline() for _ in range(rng.randint(1, RECORDS)))
            timer = threading.Timer(rng.uniform(0, 0.001), run.kill)
        timer.start()
        rows += run.stdout.read()
        run.communicate()
        timer.cancel()
        return run.returncode, rows

    def call(self, trial: Trial, rng: random.Random) -> tuple[int, bytes]:
        """Each kind of call is as likely as any other, however rare it is."""
        log = self.scratch / "calls"
        strace = ("strace", "--follow-forks", "--output", str(log), "--trace", CHANGES)
        self.begin(trial, strace).communicate()
        counts = collections.Counter(re.findall(r"^(\d+) +(\w+)\(", log.read_text(), re.MULTILINE))
        self.clear(trial)

        (_, name), count = rng.choice(sorted(counts.items(), key=lambda item: (item[0][1], item[1])))
        run = self.begin(trial, (*strace, f"--inject={name}:signal=KILL:when={rng.randint(1, count)}"))
        rows, _ = run.communicate()
        return run.returncode, rows

    def disk_full(self, trial: Trial, rng: random.Random) -> tuple[int, bytes]:
        """The room is spread evenly over its orders of magnitude, up to about all that a run needs."""
        usage = os.statvfs(self.disk)
        used = (usage.f_blocks - usage.f_bfree) * usage.f_frsize
        limit = f"size={used + int(PAGE * 600 ** rng.random() ** 0.5)}"
        if rng.random() < 0.2:
            limit = f"nr_inodes={usage.f_files - usage.f_ffree + rng.randint(1, 30)}"
        self.mount("-o", f"remount,{limit}")
        run = self.begin(trial)
        rows, messages = run.communicate()
        self.mount("-o", "remount,size=1g,nr_inodes=100k")
        require(run.returncode in (0, 1), f"it ends with an error, not with {run.returncode}")
        require(run.returncode == 0 or b"No space left" in messages, f"it says why it ends: {messages.decode()}")
        # The record that did not fit still went to standard output.
        return run.returncode, rows[: rows.rfind(b"\n", 0, -1) + 1]

    def check(self, trial: Trial, status: int, rows: bytes) -> str:
        """Says what was left."""
        # A helper of the dead process may still be cutting off half a row.
        time.sleep(0.05)
        left = self.check_output(trial, status, max(rows.count(b"\n") - 1, 0))
        plot = self.disk / trial.plot
        require(is_whole_plot(plot) if plot.exists() else not trial.has_earlier and status != 0, "the plot is whole")

        weather = (self.scratch / "weather.nc").read_bytes()
        require(all(path.read_bytes() == weather for path in self.disk.glob("cache/**/*.nc")), "a download is whole")
        self.finish("--points", str(RECORDS), "-o", trial.output)
        require(np.array_equal(read(self.disk / trial.output), self.expected), "the caches change no bit")
        return left

    def check_output(self, trial: Trial, status: int, recorded: int) -> str:
        path = self.disk / trial.output
        if not path.exists():
            require(not trial.has_earlier and recorded == 0, "the output is there")
            return "nothing yet"
        found = read(path)
        if trial.has_earlier and np.array_equal(found, self.expected_earlier):
            require(recorded < 2, "a record from beyond the start replaces the earlier output")
            return "the earlier output"
        require(np.array_equal(found, self.expected[: len(found)]), "the records are those of an unbroken run")
        require(len(found) >= 2 or not trial.has_earlier, "the earlier output gives way only to a better one")
        # A store counts its first two records at once, and later ones once a second.
        promised = RECORDS if status == 0 else min(recorded, 2) if path.suffix == ".zarr" else recorded
        require(len(found) >= promised, f"it has {promised} records, not {len(found)}")
        if len(found) == 0:
            return "nothing yet"

        self.finish("--restart", trial.output, "--times", str(HOURS * 3600), "-o", "rest.csv")
        require(np.allclose(read(self.disk / "rest.csv")[-1], self.expected[-1], rtol=1e-5), "a restart ends alike")
        return "all records" if len(found) == RECORDS else "some records"


def run_trials(bench: Bench, way: str, count: int, seed: int) -> int:
    """Breaks `count` runs, not counting those that get to their end. Gives how many lost something."""
    act = {"kill": bench.kill, "call": bench.call, "disk": bench.disk_full}[way]
    tally: collections.Counter[str] = collections.Counter()
    losses = 0
    for number in range(seed, seed + 10 * count):
        rng = random.Random(f"{way} {number}")
        trial = Trial(f"out.{FORMATS[number % 3]}", rng.choice(["plot.svg", "plot.png"]), rng.random() < 0.5)
        bench.clear(trial)
        try:
            status, rows = act(trial, rng)
            require(way == "disk" or status in (0, -signal.SIGKILL), f"only the kill ends it, not {status}")
            left = bench.check(trial, status, rows)
            tally.update([left] if status != 0 else [])
        except (Lost, OSError, ValueError, KeyError, ElementTree.ParseError) as why:
            print(f"{way} {number}, {trial}: does not hold: {why!r}", flush=True)
            losses += 1
        if tally.total() + losses == count:
            break
    print(f"{way}: {tally.total() + losses} runs broken, {losses} with a loss; left {dict(tally)}", flush=True)
    return losses + (tally.total() == 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--esmc", default="target/release/esmc", type=Path)
    parser.add_argument("--ways", default="kill,call,disk")
    parser.add_argument("--count", type=int, default=200, help="broken runs of each way")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.inside:
        # The disk is mounted in a namespace, and goes with it.
        with tempfile.TemporaryDirectory() as scratch:
            again = [sys.executable, *sys.argv, "--inside", scratch]
            return subprocess.run(["unshare", "--mount", "--map-root-user", *again], check=False).returncode

    with serving(options.inside) as url:
        write_case(options.inside, url)
        bench = Bench(str(options.esmc.resolve()), options.inside)
        return int(sum(run_trials(bench, way, options.count, options.seed) for way in options.ways.split(",")) > 0)


if __name__ == "__main__":
    sys.exit(main())
