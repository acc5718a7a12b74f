"""The engine's random draws, which are pure functions of their names: see trainer/base/seed.h."""

import torch


def mix(x):
    x = (x + 0x9E3779B97F4A7C15) % 2**64
    for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)]:
        x = (x ^ x >> shift) * factor % 2**64
    return x ^ x >> 31


class Seed:
    def __init__(self, value=0):
        self.bits = mix(value)

    def __truediv__(self, name):
        seed = self
        for part in [*name.encode(), -1] if isinstance(name, str) else [name]:
            seed = Seed(mix(seed.bits) + part)
        return seed

    def uniform(self):
        return (self.bits >> 11) / 2**53

    def below(self, count):
        return self.bits % count

    def generator(self):
        return torch.Generator().manual_seed(self.bits)


def preview_noise(shape: tuple[int, ...]) -> torch.Tensor:
    """The latents [F,H,W,C] that the first prompt of a preview starts from, as [1,C,F,H,W]."""
    return gaussian_rows([Seed() / 0], "start", shape).movedim(-1, 1).contiguous()


def gaussian_rows(seeds, purpose, shape):
    return torch.stack([torch.randn(shape, generator=(seed / purpose).generator()) for seed in seeds])
