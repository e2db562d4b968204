"""What the tests of outputs and signals share. Each appends its own script."""

import glob  # noqa: F401
import os  # noqa: F401
import signal  # noqa: F401
import struct  # noqa: F401
import subprocess
import time

import numpy
import xarray

# No measure of speed: what is waited for would otherwise never come.
PATIENCE = 60


def esmc(words):
    subprocess.run(["esmc", *words.split()], check=True)


def start(words, stdout=None, stderr=subprocess.PIPE, before=()):
    return subprocess.Popen([*before, "esmc", *words.split()], stdout=stdout, stderr=stderr, start_new_session=True)


def wait_until(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def stop(process, number):
    process.send_signal(number)
    try:
        return process.wait(PATIENCE)
    finally:
        process.kill()


def count_checked(times, cells):
    assert numpy.allclose(cells, times[:, None] + 1 / 3, rtol=1e-9)
    return len(times)


def whole_csv(name):
    with open(name) as file:
        assert file.read().endswith("\n")
    rows = numpy.loadtxt(name, delimiter=",", skiprows=1, ndmin=2)
    return count_checked(rows[:, 0], rows[:, 1:])


def whole_netcdf(name):
    data = xarray.load_dataset(name, engine="netcdf4")
    return count_checked(data.t.values, data["M.u"].values)
