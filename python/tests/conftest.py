from pathlib import Path

import pytest

import esmc

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def air():
    return esmc.load(EXAMPLES / "chemistry" / "air.esm")
