"""How much ozone does an afternoon make, if the temperature and the vapours are uncertain? study.py air.esm"""

import sys

import numpy as np
from scipy.integrate import solve_ivp

import esmc

HOURS = 6 * 3600

model = esmc.load(sys.argv[1])
best_guess = model.run(span=HOURS, every=3600, set={"T": 295}, vars=["O3"])["Air.O3"]
print(f"best guess: {best_guess[-1].item():.2f} {best_guess.units}")

random = np.random.default_rng(1)
members = {"T": random.normal(295, 4, 200), "VOC": 5 * random.lognormal(0, 0.5, 200)}
ozone = model.ensemble(members, times=[HOURS], vars=["O3"], threads=2)["Air.O3"]
low, high = ozone.quantile([0.05, 0.95]).to_numpy()
print(f"nine members in ten: {low:.2f} to {high:.2f} {ozone.units}")
assert low < best_guess[-1] < high

# The same rates in another integrator.
f = model.instance(set={"T": 295})
solution = solve_ivp(f.rhs, (0, HOURS), f.initial_state(), method="BDF", jac=f.jacobian, rtol=1e-7, atol=1e-14)
np.testing.assert_allclose(solution.y[f.state_offset("O3"), -1], best_guess[-1], rtol=1e-5)
