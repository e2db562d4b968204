"""Write weather.nc: two days of hourly air temperature over a strip of land, which is milder at the coast."""

import netCDF4
import numpy as np

hours = np.arange(49)
swing = np.linspace(2, 10, 21)

with netCDF4.Dataset("weather.nc", "w") as file:
    file.createDimension("time", len(hours))
    file.createDimension("x", len(swing))
    time = file.createVariable("time", "i4", ["time"])
    time.units = "hours since 2024-07-01"
    time[:] = hours
    air = file.createVariable("t2m", "f4", ["time", "x"])
    air.units = "degC"
    air[:] = 18 - np.outer(np.cos(2 * np.pi * (hours - 3) / 24), swing)
