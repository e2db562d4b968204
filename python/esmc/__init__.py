"""Compile and run earth-system models, with results in xarray.

    model = esmc.load("smog.esm")
    data = model.run(span=86400, every=600, set={"k_VOC": 2e-4}, vars=["O3"])
    many = model.ensemble({"k_VOC": numpy.linspace(1e-4, 3e-4, 100)}, span=86400, threads=2)
    value, slopes = model.gradient("O3", span=86400, wrt=["k_VOC"])
    f = model.instance()  # f.rhs and f.jacobian go into scipy.integrate.solve_ivp

Keywords are the flags of the `esmc` command. Every mistake raises `esmc.Error`.
"""

from ._errors import Error, Warning
from ._gradient import Linearised
from ._instance import Instance
from ._integrator import Integrator
from ._model import Model, import_mechanism, load
from ._native import __version__
from ._variables import Variable
from ._verdicts import Mismatch, Verdict

__all__ = [
    "Error",
    "Instance",
    "Integrator",
    "Linearised",
    "Mismatch",
    "Model",
    "Variable",
    "Verdict",
    "Warning",
    "__version__",
    "import_mechanism",
    "load",
]
