"""Integrates heat on a ring inside JAX, and differentiates through the whole integration.

usage: integrate.py PROGRAM, where PROGRAM comes from `esmc emit stablehlo ring.esm --derivatives`
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from esmc_jax import Model, Prepared

DIFFUSIVITY, DURATION, STEPS = 0.8, 10.0, 200


def integrate(model: Model, u: jax.Array, inputs: Prepared) -> jax.Array:
    """The state at the end, by the classical Runge-Kutta method."""
    dt = DURATION / STEPS

    def step(u: jax.Array, t: jax.Array) -> tuple[jax.Array, None]:
        k1 = model.rhs(u, inputs, t)
        k2 = model.rhs(u + dt / 2 * k1, inputs, t + dt / 2)
        k3 = model.rhs(u + dt / 2 * k2, inputs, t + dt / 2)
        k4 = model.rhs(u + dt * k3, inputs, t + dt)
        return u + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4), None

    return jax.lax.scan(step, u, dt * jnp.arange(STEPS))[0]


def main() -> None:
    model = Model(Path(sys.argv[1]).read_text())
    given, heat = model.inputs({"Ring.diffusivity": DIFFUSIVITY}), model.states["Ring.heat"]
    start, inputs = model.initial_state(given), model.prepare(given)

    def energy(u: jax.Array) -> jax.Array:
        return jnp.sum(heat.of(integrate(model, u, inputs)) ** 2) / 2

    # The document starts from one sine wave, which keeps its shape and decays at a known rate.
    decay = np.exp(-DURATION * DIFFUSIVITY * 4 * np.sin(np.pi / heat.shape[0]) ** 2)
    end = jax.jit(integrate, static_argnums=0)(model, start, inputs)
    np.testing.assert_allclose(end, decay * start, atol=1e-9)
    print(f"the wave decays to {end.max() / start.max():.6f} of its height; in theory {decay:.6f}")

    gradient = jax.jit(jax.grad(energy))(start)
    np.testing.assert_allclose(gradient, decay**2 * start, atol=1e-9)
    print(f"the gradient of its final energy is {gradient.max() / start.max():.6f} of it; in theory {decay**2:.6f}")

    jacobian = jax.jacfwd(model.rhs)(start, given, 0.0)
    np.testing.assert_allclose(jacobian[0, jnp.array([-1, 0, 1, 2])], DIFFUSIVITY * np.array([1, -2, 1, 0]))
    print(f"the Jacobian has {jnp.count_nonzero(jacobian)} entries that are not zero")


if __name__ == "__main__":
    main()
