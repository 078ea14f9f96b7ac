"""Find the pulses that flip a batch of qubits, although each is tuned a little differently.

Each step of a pulse propagates a state by expm(-i·H·dt), and PyTorch differentiates through them.
"""

import argparse

import torch

import matstack as ms

STEPS, DURATION = 16, 8.0
PAULI = torch.tensor([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]]) / 2


def infidelity(pulse, detunings):
    """The mean chance that a qubit has not flipped. The pulse has two amplitudes for each step."""
    x, y, z = PAULI.to(pulse.device)
    drive = pulse[:, 0, None, None] * x + pulse[:, 1, None, None] * y
    hamiltonians = drive[:, None] + detunings[:, None, None] * z  # (steps, qubits, 2, 2)
    state = torch.tensor([1 + 0j, 0], device=pulse.device)
    for propagators in ms.expm(-1j * DURATION / STEPS * hamiltonians):
        state = ms.matvec(propagators, state)
    return (state[:, 0].abs() ** 2).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000, help="qubits (default: %(default)s)")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args()
    if arguments.count < 1:
        parser.error("--count must be at least 1")

    detunings = torch.linspace(-0.5, 0.5, arguments.count, device=arguments.device)
    # A steady pulse flips only the qubit that is exactly in tune.
    pulse = torch.zeros(STEPS, 2, device=arguments.device)
    pulse[:, 0] = torch.pi / DURATION
    optimiser = torch.optim.Adam([pulse.requires_grad_()], lr=0.1)
    print(f"infidelity before: {infidelity(pulse, detunings).item():.2g}")
    for _ in range(200):
        optimiser.zero_grad()
        infidelity(pulse, detunings).backward()
        optimiser.step()
    print(f"infidelity after: {infidelity(pulse, detunings).item():.2g}")


if __name__ == "__main__":
    main()
