"""Write the data files of the tests into the working directory, each with the library that its users would use.

Most hold E = 100 * record + 10 * y + x over six hours around the start of 29 February 2020, with y < 2 and x < 3.
"""

import base64
import decimal
import struct
import zipfile
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapefile
import tifffile
import zarr

FIELD = np.add.outer(np.add.outer(100.0 * np.arange(6), 10 * np.arange(2)), np.arange(3))
HOURS = "hours since 2020-02-28 21:00"


def netcdf(
    name: str,
    values: Any = FIELD,
    times: Any = range(6),
    dimensions: str = "time y x",
    form: Any = "NETCDF4",
    clock: dict[str, str] | None = None,
    attributes: dict[str, Any] | None = None,
    **options: Any,
) -> None:
    names = dimensions.split()
    with netCDF4.Dataset(name, "w", format=form) as file:
        for dimension, size in zip(names, values.shape, strict=True):
            file.createDimension(dimension, size)
        if times is not None:
            dimension = next(name for name in names if "time" in name)
            time = file.createVariable(dimension, np.asarray(times).dtype.str.replace("i8", "i4"), [dimension])
            time.setncatts({"units": HOURS} | (clock or {}))
            time[:] = times
        variable = file.createVariable("E", values.dtype, names, **options)
        variable[:] = values
        variable.setncatts(attributes or {})


def grids() -> None:
    netcdf("plain.nc")
    netcdf("classic.nc", FIELD.astype("f4"), form="NETCDF3_CLASSIC")
    netcdf("wide.nc", form="NETCDF3_64BIT_DATA")
    netcdf("chunked.nc", FIELD.astype("f4"), chunksizes=(4, 1, 2), compression="zlib")
    netcdf("packed.nc", (2 * FIELD - 600).astype("i2"), attributes={"scale_factor": 0.5, "add_offset": 300.0})
    netcdf("unsigned.nc", (100 * FIELD).astype("u2").view("i2"), attributes={"scale_factor": 0.01, "_Unsigned": "true"})
    netcdf("time_last.nc", FIELD.transpose(1, 2, 0), dimensions="y x valid_time")
    netcdf("backwards.nc", FIELD[::-1], range(5, -1, -1))
    netcdf("undated.nc", times=None)
    netcdf("days.nc", times=(43887 + (21 + np.arange(6)) / 24).astype("f4"), clock={"units": "days since 1900-1-1"})
    netcdf("all_leap.nc", times=8805 + np.arange(6), clock={"units": "hours since 2019-02-28", "calendar": "all_leap"})
    netcdf("centred.nc", times=np.arange(6) + 0.5)
    netcdf("bounded.nc", times=np.arange(6) + 0.5, clock={"bounds": "edges"})
    with netCDF4.Dataset("bounded.nc", "a") as file:
        file.createDimension("two", 2)
        file.createVariable("edges", "f8", ["time", "two"])[:] = np.add.outer(np.arange(6), [0, 1])
    netcdf("E_0228.nc", FIELD[:3], range(3))
    netcdf("E_0229.nc", FIELD[3:], range(3, 6))
    netcdf("levels.nc", np.stack([-FIELD, FIELD], axis=1).repeat(2, axis=3), dimensions="time z y x")

    netcdf("gap.nc", FIELD[[0, 1, 3, 4]], [0, 1, 3, 4])
    netcdf("noleap.nc", clock={"calendar": "noleap"})
    netcdf("square.nc", FIELD[:, :, :2], dimensions="time longitude latitude")
    netcdf("static.nc", FIELD[1].T, None, dimensions="x y")
    holes = FIELD.astype("f4")
    holes[:, 0, 0] = holes[2, 1, 2] = 1e20
    netcdf("holes.nc", holes, attributes={"missing_value": 1e20})
    Path("cut.nc").write_bytes(Path("classic.nc").read_bytes()[:-4])


def store(name: str, version: Any, values: Any, attributes: dict[str, Any], **options: Any) -> None:
    """As xarray lays one out."""
    root = zarr.open_group(name, zarr_format=version)
    for variable, cells, own, more in [
        ("time", np.arange(6), {"units": HOURS}, {}),
        ("E", values, attributes, options),
    ]:
        names = ["time", "y", "x"][: cells.ndim]
        if version == 2:
            root.create_array(variable, data=cells, attributes=own | {"_ARRAY_DIMENSIONS": names}, **more)
        else:
            root.create_array(variable, data=cells, attributes=own, dimension_names=names, **more)


def stores() -> None:
    store("two.zarr", 2, FIELD, {}, chunks=(4, 1, 2))
    store("three.zarr", 3, (2 * FIELD).astype("i2"), {"scale_factor": 0.5}, chunks=(1, 1, 3), shards=(3, 2, 3))
    fill = base64.b64encode(struct.pack("<d", -9e9)).decode()
    store("holes.zarr", 3, np.where(FIELD == 212, -9e9, FIELD), {"_FillValue": fill})

    # Only three of its chunks are stored.
    root = zarr.open_group("matrix.zarr", zarr_format=2)
    matrix = root.create_array("SR", shape=(3, 52411, 52411), chunks=(1, 2, 52411), dtype="f4", fill_value=0)
    for row in (6, 40000, 52410):
        matrix[1, row, [0, 52410]] = [row, 1]


def rasters() -> None:
    place = [(33550, "d", 3, (2.0, 0.5, 0)), (33922, "d", 6, (0, 0, 0, 10.0, 50.0, 0)), (42113, "s", 0, "-9999.9")]
    large = np.add.outer(100 * np.arange(20), np.arange(35)).astype("f4")
    large[17, 33] = -9999.9
    tifffile.imwrite("tiles.tif", large, tile=(16, 16), compression="zlib", extratags=place)
    bands = np.stack([-large, large]).astype("i2")
    tifffile.imwrite("planes.tif", bands, photometric="minisblack", planarconfig="separate", tile=(16, 16))
    tifffile.imwrite("pixels.tif", bands.transpose(1, 2, 0), photometric="minisblack", planarconfig="contig")
    tifffile.imwrite("inverted.tif", large.astype("u1"), photometric="miniswhite")


def tables() -> None:
    columns = {
        "E": pa.array([1.5, None, 2.5, 4.0], pa.float32()),
        "cost": [decimal.Decimal(text) for text in ("-2.50", "0.01", "7.00", "0.10")],
        "count": [1, None, 3, 4],
        "key": [2**53 + 1] * 4,
        "kind": pa.array(["no", "no", "so2", "co"]).dictionary_encode(),
        "nested": [[1], [], [2], [3]],
        "time": np.datetime64("2020-02-28T21:00", "ns") + np.arange(4)[::-1] * np.timedelta64(1, "h"),
    }
    pq.write_table(pa.table(columns), "table.parquet", row_group_size=3)
    pq.write_table(pa.table({"E": [1.0, 2.0, 1.0]}), "plain.parquet", compression="none", write_statistics=False)

    def stack(pollutant: str, tons: str) -> str:
        return ",".join(["US", *[""] * 11, pollutant, tons, "", '"Mill, ""B"""', *[""] * 61]) + "\n"

    with zipfile.ZipFile("points.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        start = '#FORMAT=FF10_POINT\n#DESC 6" stacks\ncountry_cd,region_cd\n'
        archive.writestr("b_egu.csv", start + stack("SO2", "4"))
        archive.writestr("a_egu.csv", start + stack("no ", "1") + stack("CO", "2") + stack("NO", ""))
        archive.writestr("other.csv", start + stack("NO", "8"))

    with shapefile.Writer("areas") as layer:
        layer.field("E", "F", 19, 11)
        triangle = [(0, 0), (0, 1), (2, 0), (0, 0)]
        square = [(5, 5), (5, 6), (6, 6), (6, 5), (5, 5)]
        for rings, value in [([square], 9), ([triangle, square], 0.12345678901), ([triangle], 3)]:
            layer.poly(rings)
            layer.record(value)
    attributes = bytearray(Path("areas.dbf").read_bytes())
    attributes[65] = ord("*")  # The first row is deleted.
    Path("areas.dbf").write_bytes(attributes)
    with zipfile.ZipFile("areas.zip", "w") as archive:
        for ending in ("shp", "shx", "dbf"):
            archive.write(f"areas.{ending}")


def oversized() -> None:
    """Small files that declare more than the limits."""
    with netCDF4.Dataset("vast.nc", "w") as file:
        for dimension, size in [("time", 2 * 10**8), ("y", 2), ("x", 3), ("many", 2**28 + 1), ("width", 2**36)]:
            file.createDimension(dimension, size)
        file.createVariable("time", "f8", ["time"], chunksizes=[9]).units = HOURS
        file.createVariable("E", "f8", ["time", "y", "x"], chunksizes=[1, 2, 3])
        file.createVariable("many", "S1", ["many", "y"], chunksizes=[9, 2])
        file.createVariable("wide", "S1", ["x", "width"], chunksizes=[1, 9])
    zarr.open_group("vast.zarr").create_array("E", shape=(2, 3), chunks=(2**20, 2**20), dtype="f8")

    # A footer may list a group of rows any number of times.
    pq.write_table(pa.table({"E": pa.nulls(2**20)}), "vast.parquet")
    footer, group = pq.read_metadata("vast.parquet"), pq.read_metadata("vast.parquet")
    for _ in range(2**8):
        footer.append_row_groups(group)
    footer.write_metadata_file("vast.parquet")


grids()
oversized()
stores()
rasters()
tables()
