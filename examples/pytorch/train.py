"""Trains a small model with a tuned, fused SwiGLU, and again with PyTorch's own operators.

The exit status is 1 if their losses differ.
"""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

import ktune

HERE = Path(__file__).parent
SIZES = {"hidden": lambda x: x.shape[-1] // 2, "n": lambda x: x.numel() // 2}

swiglu_backward = ktune.torch.op(
    "example::swiglu_backward",
    ktune.Kernel.from_file(HERE, "swiglu_backward"),
    range="n",
    derived=SIZES,
    outputs={"dx": "x"},
)
swiglu = ktune.torch.op(
    "example::swiglu",
    ktune.Kernel.from_file(HERE, "swiglu"),
    range="n",
    derived=SIZES,
    outputs={"y": lambda x, hidden: x.new_empty(*x.shape[:-1], hidden)},
    backward=swiglu_backward,
)


def plain_swiglu(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, dim=-1)
    return torch.nn.functional.silu(gate) * up


def plain_backward(dy: Tensor, x: Tensor) -> Tensor:
    return torch.func.vjp(plain_swiglu, x)[1](dy)[0]


def tune(options: argparse.Namespace) -> None:
    """PyTorch's own operators say what is right. Later runs find the trials in the cache."""
    torch.manual_seed(0)
    x = torch.randn(options.batch, 2 * options.hidden, device=options.device)
    dy = torch.randn(options.batch, options.hidden, device=options.device)
    for result in (
        ktune.torch.tune(swiglu, x, reference=plain_swiglu, budget=options.budget),
        ktune.torch.tune(swiglu_backward, dy, x, reference=plain_backward, budget=options.budget),
    ):
        times = f"{result.default.time_ms:.3f} ms by default, {result.best.time_ms:.3f} ms"
        print(f"{result.kernel}: {times} with {result.best.config}")


def train(
    activation: Callable[[Tensor], Tensor], compiles: bool, options: argparse.Namespace
) -> tuple[float, float, float]:
    """Gives the first and the last loss, and the milliseconds that a step takes."""
    torch.manual_seed(0)
    width, hidden = options.width, options.hidden
    with torch.device(options.device):
        ups = [torch.nn.Linear(width, 2 * hidden, bias=False) for _ in range(options.layers)]
        downs = [torch.nn.Linear(hidden, width, bias=False) for _ in range(options.layers)]
        inputs = torch.randn(options.batch, width)
    targets = inputs * inputs.roll(1, dims=1)

    def loss_of(x: Tensor) -> Tensor:
        for up, down in zip(ups, downs, strict=True):
            x = x + down(activation(up(torch.nn.functional.rms_norm(x, [width]))))
        return torch.nn.functional.mse_loss(x, targets)

    torch.compiler.reset()
    model = torch.compile(loss_of, fullgraph=True, backend=options.backend, disable=not compiles)
    optimizer = torch.optim.SGD(torch.nn.ModuleList(ups + downs).parameters(), 1.0, momentum=0.9)

    def steps(count: int) -> float:
        for _ in range(count):
            optimizer.zero_grad()
            loss = model(inputs)
            loss.backward()
            optimizer.step()
        return float(loss.detach())

    first = steps(1)
    steps(2)
    start = time.perf_counter()
    last = steps(options.steps)
    return first, last, (time.perf_counter() - start) / options.steps * 1000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--backend", default="inductor", help="that of torch.compile")
    sizes = {"batch": 65536, "width": 128, "hidden": 1024, "layers": 4, "steps": 100, "budget": 0}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    torch.set_float32_matmul_precision("high")

    tune(options)
    losses = []
    for label, activation, compiles in (
        ("PyTorch, eager", plain_swiglu, False),
        ("PyTorch, compiled", plain_swiglu, True),
        ("ktune, eager", swiglu, False),
        ("ktune, compiled", swiglu, True),
    ):
        first, last, milliseconds = train(activation, compiles, options)
        print(f"{label:18} loss {first:.6f} to {last:.6f}, {milliseconds:.3f} ms a step")
        losses.append(last)
    return 0 if max(losses) <= min(losses) * 1.001 else 1


if __name__ == "__main__":
    sys.exit(main())
