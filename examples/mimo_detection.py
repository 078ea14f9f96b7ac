"""Detect 16-QAM symbols sent over MIMO channels, with a linear MMSE equaliser for each channel.

For y = Hx + noise of power N, the estimate is (HᴴH + N I)⁻¹Hᴴy. It shrinks each stream by a
factor that the same inverse gives, and that is divided out before the symbols are decided.
"""

import numpy as np
from side_by_side import compare, complex_noise, load, parse_arguments

import matstack as ms

ANTENNAS, STREAMS = 8, 4
NOISE_POWER = 0.1
# Of each of a symbol's two parts. They give it unit power.
LEVELS = np.array([-3, -1, 1, 3]) / np.sqrt(10)
AXES = ["channels", "antennas", "streams"]


def equalise(inv, channels, received, noise_covariance):
    adjoint = channels.conj().mT
    inverse = inv(adjoint @ channels + noise_covariance)
    estimate = inverse @ (adjoint @ received)
    return estimate[..., 0] / (1 - NOISE_POWER * inverse.diagonal(0, -2, -1).real)


@ms.fuse
def equalise_with_matstack(*arrays):
    return equalise(ms.inv, *arrays)


def equalise_plainly(xp, *arrays):
    return equalise(xp.linalg.inv, *arrays)


def nearest_level(values):
    return np.digitize(values, (LEVELS[1:] + LEVELS[:-1]) / 2)


def main():
    arguments = parse_arguments(
        __doc__, count=200_000, counted="channels", file_holds=f"shape ({', '.join(AXES)})"
    )
    rng = np.random.default_rng(0)
    if arguments.file:
        channels = load(arguments.file, np.complex64, AXES)
    else:
        channels = complex_noise(rng, arguments.count, ANTENNAS, STREAMS)
    count, antennas, streams = channels.shape

    real, imag = rng.integers(len(LEVELS), size=(2, count, streams))
    received = channels @ (LEVELS[real] + 1j * LEVELS[imag])[..., None]
    received += np.sqrt(NOISE_POWER) * complex_noise(rng, count, antennas, 1)
    arrays = [x.astype(np.complex64) for x in (channels, received, NOISE_POWER * np.eye(streams))]
    symbols = compare(equalise_with_matstack, equalise_plainly, arrays, arguments, tolerance=1e-3)
    wrong = (nearest_level(symbols.real) != real) | (nearest_level(symbols.imag) != imag)
    print(f"symbol error rate: {wrong.mean():.4f}")


if __name__ == "__main__":
    main()
