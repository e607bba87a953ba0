"""The spectra are computed without SciPy, which is slow to import. It is the reference here."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, signal
from signals import noise

from sercue.audio.spectrum import HERTZ, band_powers, fast_length, power_spectra


@given(st.integers(1, 100_000) | st.integers(1, 60_000_000))
def test_the_fast_length_is_scipys(least):
    assert fast_length(least) == fft.next_fast_len(least, real=True)


@given(st.integers(1, 200))
def test_spectra_and_their_bands_are_scipys_up_to_both_ends(hops):
    samples, centres = noise(hops / 100).astype(float), np.arange(hops + 1) * 160
    transform = signal.ShortTimeFFT(np.hanning(640), 160, 1, mfft=1024)
    expected = transform.spectrogram(np.pad(samples, (0, 640)), p0=0, p1=hops + 1).T
    assert np.allclose(power_spectra(samples, centres), expected)
    low, high = (HERTZ >= 200) & (HERTZ < 900), (HERTZ >= 900) & (HERTZ < 8000)
    bands = np.stack([expected[:, low].sum(1), expected[:, high].sum(1)], 1)
    assert band_powers(samples, centres, (200, 900, 8000)) == pytest.approx(bands)
