"""Recover two cities' emissions from NO2 that was measured downwind, with SciPy's L-BFGS.

usage: invert.py region.esm NX NY NZ

The inventory in cities.nc is too high for one city and too low for the other. The observations are synthetic.
"""

import sys

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.optimize import minimize

import esmc

TRUTH = np.array([0.6, 1.7])
HOURS = 4

nx, ny, nz = map(int, sys.argv[2:])
model = esmc.load(sys.argv[1], D={"NX": nx, "NY": ny, "NZ": nz})
east = xr.DataArray((np.arange(nx) + 0.5) / nx, dims="x")
regions = xr.concat([east < 0.35, east >= 0.35], dim="city").astype(float)


def factors(strengths: NDArray[np.float64]) -> dict[str, xr.DataArray]:
    """The factor on each cell of the inventory."""
    return {"scale(flux)": (regions * xr.DataArray(strengths, dims="city")).sum("city")}


def simulate(strengths: NDArray[np.float64]) -> esmc.Linearised:
    groups = ["Wind", "Mixing,Cities", "Chemistry"]
    return model.linearise(
        wrt="flux",
        set=factors(strengths),
        vars="NO2",
        span=3600 * HOURS,
        every=3600,
        split=groups,
        split_step=1800,
        reltol=1e-3,
    )


# Stations stand on the ground, in every third column of the grid.
stations = xr.DataArray(np.arange(nx) % 3 == 2, dims="x") & xr.DataArray(np.arange(nz) == 0, dims="z")
observed = simulate(TRUTH).data["Chemistry.NO2"]
variance = float((observed**2 * stations).sum())


def misfit(strengths: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
    run = simulate(strengths)
    residual = (run.data["Chemistry.NO2"] - observed) * stations
    _, slopes = run.gradient({"NO2": 2 * residual / variance})
    return float((residual**2).sum()) / variance, (slopes["Cities.flux"] * regions).sum(["x", "y"]).to_numpy()


fit = minimize(misfit, np.ones(2), jac=True, method="L-BFGS-B", bounds=[(0, None)] * 2, options={"ftol": 1e-7})
print(f"after {fit.nfev} gradients, the factors on the two cities are {fit.x.round(3)}; the truth is {TRUTH}")
model.run(set=factors(fit.x), times=[0], vars="exhaust", plot="recovered.png")
model.run(set=factors(np.ones(2)), times=[0], vars="exhaust", plot="inventory.png")
sys.exit(not np.allclose(fit.x, TRUTH, rtol=1e-2))
