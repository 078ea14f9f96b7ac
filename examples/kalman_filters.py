"""Track many targets in a plane, with a Kalman filter for each.

A state is a position and a velocity, and only the position is measured. A missed measurement is
NaN. Targets miss different ones, so each has a covariance and a gain of its own.
"""

import functools
import sys

import numpy as np
from side_by_side import compare, load, parse_arguments

import matstack as ms

STEPS = 40
MISSED = 0.2
MEASUREMENT_COVARIANCE = np.array([[1, 0.3], [0.3, 1]])
TRANSITION = np.eye(4) + np.eye(4, k=2)
# The effect of one step's random acceleration on the state.
KICK = 0.1 * np.vstack([np.eye(2) / 2, np.eye(2)])
AXES = ["steps", "targets", "2"]


def update(solve, belief, observation, transition, drift, error):
    """One step of every filter. A state is a column."""
    (state, covariance), (measurement, weight) = belief, observation
    state = transition @ state
    covariance = transition @ covariance @ transition.mT + drift
    observed = covariance[..., :2, :]
    gain = weight * solve(observed[..., :2] + error, observed).mT
    return state + gain @ (measurement - state[..., :2, :]), covariance - gain @ observed


def step(*arguments):
    return update(functools.partial(ms.solve, positive_definite=True), *arguments), None


def track_with_matstack(measurements, seen, state, covariance, *model):
    """All the steps are one pass, and a filter's state stays on chip between them."""
    (state, _), _ = ms.scan(step, (state, covariance), (measurements, seen), *model)
    return state


def track_plainly(xp, measurements, seen, state, covariance, *model):
    for observation in zip(measurements, seen, strict=True):
        state, covariance = update(xp.linalg.solve, (state, covariance), observation, *model)
    return state


def generate(targets):
    """The measurements, and the true positions at the last step."""
    rng = np.random.default_rng(0)
    state, positions = rng.standard_normal((targets, 4)), []
    for _ in range(STEPS):
        state = state @ TRANSITION.T + rng.standard_normal((targets, 2)) @ KICK.T
        positions.append(state[:, :2])
    measurements = positions + rng.multivariate_normal(
        [0, 0], MEASUREMENT_COVARIANCE, (STEPS, targets)
    )
    measurements[rng.random((STEPS, targets)) < MISSED] = np.nan
    return measurements, positions[-1]


def main():
    arguments = parse_arguments(
        __doc__, count=10_000, counted="targets", file_holds=f"shape ({', '.join(AXES)})"
    )
    if arguments.file:
        measurements, truth = load(arguments.file, float, AXES), None
    else:
        measurements, truth = generate(arguments.count)
    _, targets, coordinates = measurements.shape
    if coordinates != 2:
        sys.exit(f"error: {arguments.file} has {coordinates} coordinates, expected 2")

    seen = np.isfinite(measurements).all(-1)[..., None, None]
    arrays = [
        *(np.where(seen, measurements[..., None], 0), seen.astype(float)),
        *(np.zeros((targets, 4, 1)), np.tile(100 * np.eye(4), (targets, 1, 1))),
        *(TRANSITION, KICK @ KICK.T, MEASUREMENT_COVARIANCE),
    ]
    states = compare(track_with_matstack, track_plainly, arrays, arguments, tolerance=1e-9)
    if truth is not None:
        print(f"error of a measurement: {np.nanstd(measurements[-1] - truth):.3f}")
        print(f"error of a filtered position: {np.std(states[:, :2, 0] - truth):.3f}")


if __name__ == "__main__":
    main()
