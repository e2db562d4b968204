"""Races NAME_run, input checks included, against handwired-rs's BatchExecutor on one thread.

Both sides get the same 65,536 records and must give the same bits. Each time is the least CPU time
of nine runs. Then the build of one circuit is timed at three sizes, in CPU-seconds.
"""

from __future__ import annotations

import argparse
import ctypes
import resource
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGET = HERE.parents[1] / "target"
RECORDS = 65_536
RUNS = 9
SIZES = ["crc16", "medium", "long"]


def run_peer(folder: Path) -> dict[str, float]:
    """Exports the circuits, and returns handwired-rs's nanoseconds per record."""
    cargo = ["cargo", "run", "--quiet", "--release", "--target-dir", str(TARGET / "circuit-peer")]
    manifest = ["--manifest-path", str(HERE / "circuit-peer" / "Cargo.toml")]
    printed = subprocess.check_output([*cargo, *manifest, "--", str(folder)], text=True)
    return {name: float(figure) for name, figure in map(str.split, printed.splitlines())}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(esmc: list[str], folder: Path, name: str) -> float:
    """Builds one circuit, and returns the CPU-seconds that took."""
    start = children_seconds()
    command = [*esmc, str(folder / f"{name}.hwc"), "-o", str(folder), "--name", name]
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return children_seconds() - start


def race(folder: Path, name: str) -> float:
    """The library's nanoseconds per record."""
    library = ctypes.CDLL(str(folder / f"lib{name}.so"))
    create, run, destroy = (library[f"{name}_{call}"] for call in ("create", "run", "destroy"))
    create.restype = ctypes.c_void_p
    instance = ctypes.c_void_p(create())
    inputs, expected = ((folder / f"{name}.{end}").read_bytes() for end in ("in", "out"))
    outputs = ctypes.create_string_buffer(len(expected))
    times = []
    for _ in range(RUNS):
        start = time.thread_time_ns()
        status = run(instance, inputs, outputs, ctypes.c_size_t(RECORDS))
        times.append(time.thread_time_ns() - start)
        if status != 0 or outputs.raw != expected:
            raise SystemExit(f"{name}: the library disagrees with handwired-rs (status {status})")
    destroy(instance)
    return min(times) / RECORDS


def operations(path: Path) -> int:
    """The values that a circuit's header counts, less its inputs."""
    data = path.read_bytes()
    (description,) = struct.unpack_from("<I", data, 12)
    inputs, values = struct.unpack_from("<II", data, 16 + description)
    return int(values - inputs)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="bench circuits", description=__doc__)
    parser.add_argument("--esmc", default=str(TARGET / "release" / "esmc"))
    parser.add_argument("--cpu", help="build for this CPU, such as x86-64-v3")
    parser.add_argument("--no-builds", action="store_true", help="skip the timing of builds")
    args = parser.parse_args(argv)
    esmc = [args.esmc, "build", *(["--cpu", args.cpu] if args.cpu else [])]
    with tempfile.TemporaryDirectory() as scratch:
        folder, ratios = Path(scratch), []
        print(f"{'ns per record':<14}{'handwired-rs':>14}{'esmc':>10}{'speed-up':>10}")
        for name, theirs in run_peer(folder).items():
            build(esmc, folder, name)
            ours = race(folder, name)
            ratios.append(theirs / ours)
            print(f"{name:<14}{theirs:>14.1f}{ours:>10.2f}{ratios[-1]:>10.1f}", flush=True)
        print(f"{'geometric mean':<38}{statistics.geometric_mean(ratios):>10.1f}")
        if args.no_builds:
            return 0
        print(f"\n{'operations':>10}{'build, s':>10}{'ms per 1,000':>14}")
        for name in SIZES:
            count = operations(folder / f"{name}.hwc")
            seconds = build(esmc, folder, name)
            print(f"{count:>10}{seconds:>10.1f}{seconds / count * 1e6:>14.0f}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
