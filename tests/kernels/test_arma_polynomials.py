import numpy as np

from foreproof.kernels.arma_polynomials import has_all_roots_outside


def test_schur_cohn_check_matches_numpy_roots():
    rng = np.random.default_rng(0)
    for order in rng.integers(1, 6, 300):
        coefficients = rng.normal(0, 0.5, order)
        min_modulus = np.abs(np.roots([*coefficients[::-1], 1])).min()
        assert has_all_roots_outside(coefficients, 0.999 * min_modulus)
        assert not has_all_roots_outside(coefficients, 1.001 * min_modulus)
