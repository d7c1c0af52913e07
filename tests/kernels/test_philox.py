import naive
import numpy as np
import pytest
from numba import njit
from scipy import stats

from fastslp._core.streams import stream_key
from fastslp_kernels.base import philox
from fastslp_kernels.base.vector import as_floats, lane, splat_word

KEY = stream_key(1, "test", (3, 3))
# The known-answer vectors of Random123: counter, key, output.
KNOWN = [
    ("00000000 00000000 00000000 00000000", "00000000 00000000", "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
    ("ffffffff ffffffff ffffffff ffffffff", "ffffffff ffffffff", "408f276d 41c83b0e a20bc7c6 6d5451fd"),
    ("243f6a88 85a308d3 13198a2e 03707344", "a4093822 299f31d0", "d16cfe09 94fdcceb 5001e420 24126ea1"),
]


@njit
def one_counter(a, b, c, d, key):
    a, b, c, d = philox.philox(splat_word(a), splat_word(b), splat_word(c), splat_word(d), key)
    return np.array([lane(as_floats(a), 0), lane(as_floats(b), 3), lane(as_floats(c), 4), lane(as_floats(d), 7)])


def draw(replicates, count, key=KEY, substream=0, kernel=philox.normals):
    out = np.empty((replicates, count))
    kernel(key, 0, substream, out)
    return out


@pytest.mark.parametrize("texts", KNOWN)
def test_known_answers(texts):
    counter, key, expected = ([int(word, 16) for word in text.split()] for text in texts)
    packed = int(np.array(key, "<u4").view("<i8")[0])
    assert (one_counter(*counter, packed).view(np.uint64) % 2**32).tolist() == expected
    assert list(naive.philox(counter, key)) == expected


def test_streams_match_the_oracle():
    np.testing.assert_array_equal(draw(3, 48, substream=5, kernel=philox.uniforms)[2], naive.uniforms(KEY, 2, 5, 48))
    np.testing.assert_allclose(draw(3, 304, substream=5)[2], naive.normals(KEY, 2, 5, 304), atol=1e-14)


@njit
def normals_from(position, count):
    out = np.zeros(count + 256)
    philox.fill_normal(out[128:-128], KEY, 0, 0, position)
    return out


@pytest.mark.parametrize("position", [0, 16, 32, 48, 144])
def test_any_part_of_a_stream_can_be_made_alone_and_stays_in_its_room(position):
    for count in range(0, 300, 16):
        expected = np.pad(draw(1, 512)[0, position : position + count], 128)
        np.testing.assert_array_equal(normals_from(position, count), expected)


def test_normals_have_the_right_distribution_and_tails():
    z = draw(1000, 8000).ravel()
    assert stats.kstest(z[:1_000_000], "norm").pvalue > 1e-4
    for threshold in (1, 2, 3, 4, 4.5):
        expected = z.size * stats.norm.sf(threshold)
        for count in (np.sum(z > threshold), np.sum(z < -threshold)):
            assert abs(count - expected) < 4 * np.sqrt(expected)


def test_streams_are_independent():
    z = draw(2, 200_000)
    others = [
        z[1],
        draw(1, 200_000, kernel=philox.uniforms)[0],
        np.roll(z[0], 16),
        np.roll(z[0], 1),
        np.roll(z[0], 8),
        draw(1, 200_000, substream=1)[0],
    ]
    others += [
        draw(1, 200_000, stream_key(*parts))[0]
        for parts in [(2, "test", (3, 3)), (1, "x", (3, 3)), (1, "test", (3, 4))]
    ]
    for other in others:
        for power in (1, 2):
            assert abs(np.corrcoef(z[0] ** power, other**power)[0, 1]) < 4 / np.sqrt(other.size)
