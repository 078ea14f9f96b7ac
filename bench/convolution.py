"""Time the toolkit's convolutions beside PyTorch's, both without TF32."""

import argparse
import math
import subprocess
import time

import torch

from .markdown import print_header, print_row


def torch_seconds(name: str, dtype: str, device: str, batch: int) -> float:
    x, y, w = (
        torch.randn(shape, dtype=getattr(torch, dtype), device=device)
        for shape in ((batch, 64, 56, 56), (batch, 64, 56, 56), (64, 64, 3, 3))
    )
    call = {
        "convolution": lambda: torch.conv2d(x, w, padding=1),
        "convolution_transpose": lambda: torch.conv_transpose2d(y, w, padding=1),
        "convolution_filter_gradient": lambda: torch.nn.grad.conv2d_weight(x, w.shape, y, 1, 1),
    }[name]
    calls = 20 if device == "cuda" else 1

    def once() -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    once()
    times: list[float] = []
    while sum(times) < 0.3:
        times.append(once())
    return min(times) / calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built toolkit_convolution_bench")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--batch", type=int, help="by default 8 on the CPU, and 64 on a GPU")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    device = arguments.device
    batch = arguments.batch or (64 if device == "cuda" else 8)
    torch.set_num_threads(arguments.threads)
    torch.backends.cudnn.allow_tf32 = False

    command = [arguments.program, device, str(batch), str(arguments.threads)]
    best: dict[tuple[str, str], tuple[float, float]] = {}
    for _ in range(arguments.repeats):
        for line in subprocess.check_output(command, text=True).splitlines():
            name, dtype, seconds = line.split()
            ours, theirs = best.get((name, dtype), (math.inf, math.inf))
            theirs = min(theirs, torch_seconds(name, dtype, device, batch))
            best[name, dtype] = min(ours, float(seconds)), theirs
    print_header("Function", "Type", "matstack, ms", "PyTorch, ms")
    for (name, dtype), (ours, theirs) in best.items():
        print_row(name, dtype, 1e3 * ours, 1e3 * theirs)


if __name__ == "__main__":
    main()
