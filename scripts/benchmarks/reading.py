"""Time the reading of NetCDF records against netCDF4 for Python, and find the memory at ten times the records.

The model does next to nothing with its field. Its cost for a record is the difference in CPU time, over all threads,
between a long run and one a tenth as long, so starting and compiling cancel. Python's is that of `variable[record]`.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

from .race import PYTHON, Row, print_figures
from .workloads import ROOT

SHAPE = {"z": 47, "y": 91, "x": 144}
START = "2020-01-01T00:00:00Z"
STORAGE = {
    "float32": "'f4'",
    "float32, deflated": "'f4', compression='zlib', complevel=1, chunksizes=(1, 1, *shape[1:])",
    "packed int16": "'i2', fill_value=-32768",
    "float64": "'f8'",
}

WRITE = """
import netCDF4, numpy as np
shape = {shape}
with netCDF4.Dataset('field.nc', 'w') as file:
    for name, size in zip(['time', 'z', 'y', 'x'], [{records}, *shape]):
        file.createDimension(name, size)
    time = file.createVariable('time', 'i4', ['time'])
    time.units = 'hours since 2020-01-01'
    time[:] = np.arange({records})
    field = file.createVariable('E', {storage}, dimensions=['time', 'z', 'y', 'x'])
    if field.dtype.kind == 'i':
        field.scale_factor, field.add_offset = 1e-4, 1.5
    cells = np.random.default_rng(0).uniform(1, 2, shape).round(3)
    for record in range({records}):
        field[record] = np.roll(cells, record)
"""

READ = """
import netCDF4, time
field = netCDF4.Dataset('field.nc')['E']
start = time.process_time()
for record in range(len(field)):
    field[record]
print((time.process_time() - start) / len(field))
"""


def document() -> str:
    update = {"kind": "data", "source": "S", "from": {"file_variable": "E"}}
    variables = {
        "E": {"type": "parameter", "shape": list(SHAPE), "update": update},
        "c": {"type": "unknown", "default": 0},
    }
    equation = {"lhs": {"op": "D", "args": ["c"], "wrt": "t"}, "rhs": {"op": "index", "args": ["E", 1, 1, 1]}}
    source = {"kind": "grid", "source": {"url_template": "field.nc"}, "temporal": {"start": START, "frequency": "PT1H"}}
    return json.dumps(
        {
            "esm": "2.5.0",
            "metadata": {"name": "reading"},
            "domain": {"temporal": {"start": START}},
            "index_sets": {name: {"kind": "interval", "size": size} for name, size in SHAPE.items()},
            "data_sources": {"S": source},
            "models": {"M": {"variables": variables, "equations": [equation]}},
        }
    )


def usage(esmc: Path, folder: Path, records: int) -> resource.struct_rusage:
    """What a run over so many records takes."""
    words = [str(esmc), "run", "model.esm", "--times", str(3600 * records), "--backend", "jit"]
    process = subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(words)} failed")
    return used


def python(folder: Path, program: str) -> str:
    return subprocess.run([PYTHON, "-c", program], cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def measure(esmc: Path, folder: Path, records: int) -> Row:
    few = records // 10
    short, long = usage(esmc, folder, few), usage(esmc, folder, records)
    ours = (long.ru_utime + long.ru_stime - short.ru_utime - short.ru_stime) / (records - few)
    return {
        "ms a record": ours * 1e3,
        "over netCDF4": ours / float(python(folder, READ)),
        f"MB, {few} records": short.ru_maxrss / 1e3,
        f"MB, {records} records": long.ru_maxrss / 1e3,
    }


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench reading", description=__doc__)
    parser.add_argument("--esmc", type=Path, default=ROOT / "target/release/esmc", help="the compiler to measure")
    parser.add_argument("--records", type=int, default=100)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "model.esm").write_text(document())
        for k, (name, storage) in enumerate(STORAGE.items()):
            python(folder, WRITE.format(shape=list(SHAPE.values()), records=args.records, storage=storage))
            runs = [measure(args.esmc.resolve(), folder, args.records) for _ in range(args.runs)]
            print_figures(name, {key: statistics.median(one[key] for one in runs) for key in runs[0]}, k == 0)
    return 0
