"""Write weather.nc and cities.nc for region.esm. The figures are round, typical values for a summer's day.

usage: make_inputs.py [NX NY NZ]
"""

import sys

import numpy as np
import xarray as xr

nx, ny, nz = map(int, sys.argv[1:] or (36, 24, 6))
hour = xr.DataArray(np.arange(25), dims="time")
east = xr.DataArray((np.arange(nx) + 0.5) / nx, dims="x")
north = xr.DataArray((np.arange(ny) + 0.5) / ny, dims="y")
level = xr.DataArray(np.arange(nz), dims="z")

turn = 2 * np.pi * hour / 24
sun = (0.25 - 0.7 * np.cos(turn)).clip(min=0)
fields = {
    "U": (3 + 0.5 * level + 1.5 * np.sin(2 * np.pi * north), "m/s"),
    "V": (2 * np.sin(turn + 2 * np.pi * east), "m/s"),
    "K": (1 + 150 * sun * np.exp(-level / 3), "m2/s"),
}
weather = xr.Dataset(coords={"time": np.datetime64("2016-07-01") + np.arange(25) * np.timedelta64(1, "h")})
weather["seconds"] = (3600.0 * hour).assign_attrs(units="s")
weather["sun"] = sun
for name, (values, units) in fields.items():
    everywhere = values + xr.zeros_like(hour * level * north * east)
    weather[name] = everywhere.transpose("time", "z", "y", "x").astype("float32").assign_attrs(units=units)
weather.to_netcdf("weather.nc")

# Each city has its place, as parts of the domain's sides, and its flux of NO in ppb m/s.
flux = 0.002 + xr.zeros_like(north * east)
for x, y, peak in [(0.2, 0.6, 0.5), (0.5, 0.3, 0.25)]:
    flux += peak * np.exp(-((north - y) ** 2 + (east - x) ** 2) / 0.004)
flux.rename("NO").to_netcdf("cities.nc")
