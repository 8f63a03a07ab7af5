import numpy as np
import pytest
from scipy.interpolate import BSpline
from scipy.special import expit

from wavelut.model import wavelets
from wavelut.model.errors import WavelutError
from wavelut.model.wavelets import BUILT_IN, Bank, define, wavelet_named

# No point lies on a corner of the triangle.
T = np.linspace(-6, 6, 240) + 0.001


def morlet(t):
    return np.cos(5 * t) * np.exp(-t * t / 2)


def morlet_slope(t):
    return -(5 * np.sin(5 * t) + t * np.cos(5 * t)) * np.exp(-t * t / 2)


@pytest.fixture(autouse=True)
def own_names(monkeypatch):
    monkeypatch.setattr(wavelets, "WAVELETS", dict(wavelets.WAVELETS))


@pytest.mark.parametrize("alpha", [0, 0.4, 1])
@pytest.mark.parametrize("wavelet", BUILT_IN, ids=lambda wavelet: wavelet.name)
def test_slopes_match_finite_differences(wavelet, alpha):
    rise = wavelet.value(T + 1e-6, alpha) - wavelet.value(T - 1e-6, alpha)
    np.testing.assert_allclose(wavelet.slope(T, alpha), rise / 2e-6, atol=1e-8)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("adaptive", (1 - T**2) * np.exp(-(T**2) / 2)),
        ("rasp", 2.7435 * T * np.cos(T) / (T**2 + 1)),
        ("triangular", np.interp(T, [-1, 0, 1], [0, 1, 0])),
        ("bspline", np.nan_to_num(BSpline.basis_element(range(-2, 3), extrapolate=False)(T))),
        ("identity", T),
        ("sigmoid", expit(T)),
        ("tanh", np.tanh(T)),
        ("relu", T * (T > 0)),
        ("radial", np.exp(-(T**2))),
    ],
)
def test_values(name, expected):
    found = Bank.single(name, centre=3, scale=0.5).responses(3 + 2 * T)[:, 0]
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_cubic_bank_holds_three_powers():
    assert Bank.cubic(1.0, 2.0).responses(np.array([0.0])).tolist() == [[-2, 4, -8]]


def test_an_own_wavelet_follows_its_function_and_is_constant_beyond_its_reach():
    wavelet = define("morlet", morlet, morlet_slope, reach=7)
    assert wavelet_named("morlet") is wavelet
    np.testing.assert_allclose(wavelet.value(T, 0), morlet(T), atol=1e-5)
    np.testing.assert_allclose(wavelet.slope(T, 0), morlet_slope(T), atol=1e-3)
    far = np.array([-1e9, 50])
    np.testing.assert_allclose(wavelet.value(far, 0), morlet(7.0))
    assert not wavelet.slope(far, 0).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("rasp", morlet, morlet_slope), "belongs to a built-in function"),
        (("own", morlet, lambda t: 1.1 * morlet_slope(t)), "does not match its function"),
        (("own", lambda t: np.where(t > 0, np.nan, t), np.ones_like), "is not finite"),
        (("own", lambda t: 1.0, np.zeros_like), "must return an array like its argument"),
    ],
)
def test_a_wrong_wavelet_is_refused(arguments, message):
    with pytest.raises(WavelutError, match=message):
        define(*arguments)
    with pytest.raises(WavelutError, match="there is no wavelet 'own': choose from adaptive, rasp"):
        wavelet_named("own")
