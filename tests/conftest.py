import pytest


@pytest.fixture(scope="session")
def tools():
    """Installs Yosys and the simulators if they are not there yet."""
    from wavelut.flow.tools import ensure

    ensure(print)
