"""How bitsandbytes stores weights in 4 bits."""

import bitsandbytes  # noqa: F401  (registers its operators)
import torch
from common import save


def portably(operator, *arguments):
    """Through the kernel that is plain PyTorch, and so the same on every processor."""
    return operator.default._op_dk(torch._C.DispatchKey.CompositeExplicitAutograd, *arguments)


@torch.compiler.set_stance("force_eager")
def write(out):
    """More than is quantised at once, in a size that ends in a part of a byte; and a block of zeros."""
    torch.manual_seed(1)
    weight = torch.randn(365, 367) * torch.logspace(-3, 1, 365).unsqueeze(1)
    weight[0, :64] = 0
    codes, absmax = portably(torch.ops.bitsandbytes.quantize_4bit, weight, 64, "nf4", torch.uint8)
    restored = portably(
        torch.ops.bitsandbytes.dequantize_4bit, codes, absmax, 64, "nf4", weight.shape, torch.float32
    )
    save(out / "nf4.safetensors", {"weight": weight, "codes": codes, "absmax": absmax, "restored": restored})
