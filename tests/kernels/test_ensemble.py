import numpy as np

from foreproof.kernels.ensemble import average_members


def test_the_trimmed_mean_equals_that_of_the_sorted_members_with_an_outlier_of_1e200():
    rng = np.random.default_rng(0)
    values, is_member = rng.normal(size=(7, 3, 300)), rng.random((7, 300)) < rng.random(300)
    values[2] *= 1e200
    expected = np.full((3, 300), np.nan)
    for row in np.flatnonzero(is_member.any(axis=0)):
        members = np.sort(values[is_member[:, row], :, row], axis=0)
        expected[:, row] = (members[1:-1] if len(members) >= 4 else members).mean(axis=0)
    np.testing.assert_allclose(average_members(values, is_member, 4), expected, rtol=1e-11)
