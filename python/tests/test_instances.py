import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from documents import blow_up, decay, document, grid, op
from scipy.integrate import solve_ivp

import esmc


def test_the_rates_and_the_jacobian_go_into_scipy(air):
    f = air.instance(set={"T": 270, "NO2": 5})
    expected = air.run(times=[600], set={"T": 270, "NO2": 5})["Air.O3"].item()
    for method in ("BDF", "LSODA"):
        solution = solve_ivp(f.rhs, (0, 600), f.initial_state(), method, jac=f.jacobian, rtol=1e-7, atol=1e-14)
        assert solution.y[f.state_offset("O3"), -1] == pytest.approx(expected, rel=1e-5)


def test_the_jacobian_follows_the_inputs_and_may_be_sparse():
    f = esmc.load(document({"a": op("*", "k", "b"), "b": op("*", "b", "b")}, {"a": 1, "b": 3}, {"k": 2})).instance()
    np.testing.assert_array_equal(f.jacobian(0, [1, 3]), [[0, 2], [0, 6]])
    f.set({"k": 5, "b": 4})
    np.testing.assert_array_equal(f.jacobian(0, f.initial_state(), sparse=True).toarray(), [[0, 5], [0, 8]])
    again = pickle.loads(pickle.dumps(f))
    np.testing.assert_array_equal(again.rhs(0, again.initial_state()), [20, 16])


def test_the_flat_state_has_the_first_index_fastest_and_may_be_any_array():
    rates = np.arange(6.0).reshape(3, 2)
    f = esmc.load(grid()).instance(set={"k": rates, "u": rates})
    np.testing.assert_array_equal(f.initial_state(), rates.ravel(order="F"))
    np.testing.assert_array_equal(f.rhs(0, np.zeros(6)), rates.ravel(order="F"))

    f = esmc.load(decay()).instance()
    for state in ([4], np.array([4.0, 9.0])[::2], np.float32([4]), np.array([4], ">f8")):
        assert f.rhs(0, state) == [-2] and f.observe(0, state, "loss") == 2


def test_a_wrong_call_is_named_and_leaves_the_instance_usable():
    f = esmc.load(decay()).instance()
    for call, phrase in [
        (lambda: f.rhs(0, np.zeros(2)), r"the shape \[1\], not \[2\]"),
        (lambda: f.rhs(0, ["a"]), "real numbers"),
        (lambda: f.set({"kk": 1}), "no parameter, forcing or state `kk`"),
        (lambda: f.state_offset("k"), "no state `k`"),
        (lambda: f.observe(0, [1], "gain"), "no observed value `gain`"),
    ]:
        with pytest.raises(esmc.Error, match=phrase):
            call()
    assert f.rhs(0, f.initial_state()) == [-1]


def test_threads_may_share_an_instance_of_a_large_model():
    large = grid()
    large["index_sets"]["x"]["size"] = 5000
    f = esmc.load(large).instance(set={"k": 3})
    with ThreadPoolExecutor(4) as pool:
        assert all((rates == 3).all() for rates in pool.map(f.rhs, range(50), [f.initial_state()] * 50))


def test_the_lane_integrator_works_on_the_callers_arrays():
    box = document({"c": op("-", "source", op("*", "k", "c"))}, {"c": 1}, {"k": 1, "source": 0})
    lanes = esmc.load(box).instance(set={"source": 2}).integrator(per_cell="k", reltol=1e-8)
    rates = np.arange(1.0, 21).reshape(4, 5)
    u = np.zeros((1, 4, 5))
    lanes.set({"k": rates})
    lanes.integrate(0, 1, u)
    np.testing.assert_allclose(u[0], 2 / rates * (1 - np.exp(-rates)), rtol=1e-7)
    assert lanes.step_counts.shape == (4, 5) and lanes.step_counts.min() > 1 and lanes.failures == {}

    before, steps = u.copy(), lanes.next_steps
    rates[:] = 0
    lanes.integrate(1, 2, u)
    np.testing.assert_allclose(u, before + 2)
    lanes.next_steps = steps
    lanes.integrate(1, 2, before)
    np.testing.assert_array_equal(before, u)

    frozen = u.copy()
    frozen.flags.writeable = False
    for wrong, phrase in [(u.astype("f4"), "float64"), (frozen, "writable"), (u[:, ::2], "C's order"), (u[0], "first")]:
        with pytest.raises(esmc.Error, match=phrase):
            lanes.integrate(2, 3, wrong)
    with pytest.raises(esmc.Error, match="is one number"):
        lanes.set({"source": rates})


def test_a_cell_that_fails_keeps_its_state():
    lanes = esmc.load(blow_up()).instance().integrator()
    u = np.array([[0.25, 4.0]])
    with pytest.raises(esmc.Error) as caught:
        lanes.integrate(0, 2, u)
    assert caught.value.code == "fault" and list(lanes.failures) == [(1,)]
    np.testing.assert_allclose(u, [[0.5, 4]], rtol=1e-5)
