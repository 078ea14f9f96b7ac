"""Pick a talker out of noise with a microphone array, by an MVDR beamformer for each frequency.

The first half of each clip is noise alone. What the second half adds to its covariance gives the
talker's steering vector d. The weights R⁻¹d / dᴴR⁻¹d pass the talker and least of the noise R.
"""

import functools
import sys

import numpy as np
from side_by_side import compare, complex_noise, load, parse_arguments

import matstack as ms

BINS, MICROPHONES, FRAMES = 257, 6, 64
AXES = ["clips", "bins", "microphones", "frames"]


def enhance(eigh, solve, spectra):
    half = spectra.shape[-1] // 2
    before, during = spectra[..., :half], spectra[..., half : 2 * half]
    noise = before @ before.conj().mT
    talker = during @ during.conj().mT - noise
    steering = eigh(talker).eigenvectors[..., -1:]
    row = solve(noise, steering).conj().mT
    # Scaled to the talker as the first microphone hears it.
    return (row * (steering[..., :1, :] / (row @ steering))) @ during


@ms.fuse
def enhance_with_matstack(spectra):
    return enhance(ms.eigh, functools.partial(ms.solve, positive_definite=True), spectra)


def enhance_plainly(xp, spectra):
    return enhance(xp.linalg.eigh, xp.linalg.solve, spectra)


def generate(clips):
    """Spectra of a talker, two interferers and hiss, and the talker at the first microphone."""
    rng = np.random.default_rng(0)
    sources = complex_noise(rng, clips, BINS, 3, FRAMES) * [[1], [0.5], [0.5]]
    sources[..., 0, : FRAMES // 2] = 0
    paths = np.exp(2j * np.pi * rng.random((clips, BINS, MICROPHONES, 3)))
    spectra = paths @ sources + 0.1 * complex_noise(rng, clips, BINS, MICROPHONES, FRAMES)
    return spectra, (paths[..., :1, :1] * sources[..., :1, :])[..., FRAMES // 2 :]


def signal_to_noise(heard, clean):
    return 20 * np.log10(np.linalg.norm(clean) / np.linalg.norm(heard - clean))


def main():
    arguments = parse_arguments(
        __doc__, count=32, counted="clips", file_holds=f"spectra, of shape ({', '.join(AXES)})"
    )
    if arguments.file:
        spectra, clean = load(arguments.file, complex, AXES), None
    else:
        spectra, clean = generate(arguments.count)
    if spectra.shape[-1] < 2 * spectra.shape[-2]:
        sys.exit(f"error: {arguments.file} needs twice as many frames as microphones")
    enhanced = compare(enhance_with_matstack, enhance_plainly, [spectra], arguments, tolerance=1e-8)
    if clean is not None:
        one_microphone = spectra[..., :1, FRAMES // 2 :]
        print(f"signal to noise before: {signal_to_noise(one_microphone, clean):.1f} dB")
        print(f"signal to noise after: {signal_to_noise(enhanced, clean):.1f} dB")


if __name__ == "__main__":
    main()
