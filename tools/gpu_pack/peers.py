"""The timed models and layers in eager PyTorch, in float32, with the same layers and other weights."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional


def _conv(inputs: int, channels: int, size: int = 1, stride: int = 1, groups: int = 1) -> Any:
    return nn.Conv2d(inputs, channels, size, stride, size // 2, groups=groups)


def _separable(channels: int, stride: int = 1) -> list[Any]:
    return [_conv(128, 128, 3, stride, 128), _conv(128, channels)]


class _Ssd(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_conv(3, 32, 3, 2), nn.ReLU6(True))
        self.blocks, inputs = nn.ModuleList(), 32
        stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
        for channels, repeats, stride in stages:
            for i in range(repeats):
                wide = inputs * 6 if self.blocks else inputs
                expand = [_conv(inputs, wide), nn.ReLU6(True)] if self.blocks else []
                depthwise = _conv(wide, wide, 3, 1 if i else stride, wide)
                self.blocks.append(nn.Sequential(*expand, depthwise, nn.ReLU6(True), _conv(wide, channels)))
                inputs = channels
        self.top = nn.Sequential(_conv(320, 1280), nn.ReLU6(True), _conv(1280, 128))
        self.laterals = nn.ModuleList([_conv(96, 128), _conv(32, 128)])

        def stack(count: int, stride: int = 1) -> Any:
            return nn.Sequential(
                *(nn.Sequential(*_separable(128, stride), nn.ReLU6(True)) for _ in range(count))
            )

        self.smooth, self.extra = stack(2), stack(2, 2)
        self.towers = nn.ModuleList(stack(4) for _ in range(5))
        self.boxes = nn.ModuleList(nn.Sequential(*_separable(6 * 4)) for _ in range(5))
        self.scores = nn.ModuleList(nn.Sequential(*_separable(6 * 91)) for _ in range(5))

    def forward(self, image: Any) -> list[Any]:
        x, features = self.stem(image.permute(0, 3, 1, 2)), {}
        for block in self.blocks:
            y = block(x)
            x = features[y.shape[1]] = x + y if x.shape == y.shape else y
        top = self.top(x)
        levels = [top]
        for project, smooth, channels in zip(self.laterals, self.smooth, (96, 32), strict=True):
            lateral = project(features[channels])
            top = (
                functional.interpolate(top, scale_factor=2)[..., : lateral.shape[2], : lateral.shape[3]]
                + lateral
            )
            levels.insert(0, smooth(top))
        for extra in self.extra:
            levels.append(extra(levels[-1]))
        levels = [tower(x) for tower, x in zip(self.towers, levels, strict=True)]

        def gather(heads: Any, depth: int) -> Any:
            parts = [head(x).permute(0, 2, 3, 1) for head, x in zip(heads, levels, strict=True)]
            return torch.cat([part.reshape(1, -1, depth) for part in parts], 1)

        return [gather(self.boxes, 4), gather(self.scores, 91).sigmoid()]


class _Unet(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        widths = [(3, 16), (16, 32), (32, 64), (64, 128), (192, 64), (96, 32), (48, 16)]
        self.blocks = nn.ModuleList(
            nn.Sequential(_conv(inputs, out, 3), nn.ReLU(True), _conv(out, out, 3), nn.ReLU(True))
            for inputs, out in widths
        )
        self.head = _conv(16, 4)

    def forward(self, image: Any) -> list[Any]:
        x, skips, blocks = image.permute(0, 3, 1, 2), [], iter(self.blocks)
        for _ in range(3):
            skips.append(next(blocks)(x))
            x = functional.max_pool2d(skips[-1], 2, ceil_mode=True)
        x = next(blocks)(x)
        for skip in reversed(skips):
            x = next(blocks)(torch.cat([functional.interpolate(x, skip.shape[2:], mode="bilinear"), skip], 1))
        return [self.head(x).permute(0, 2, 3, 1).softmax(-1)]


class _Encoder(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(1000, 384), nn.Parameter(torch.randn(2048, 384))
        self.layers = nn.Sequential(
            *(nn.TransformerEncoderLayer(384, 12, 4 * 384, 0, "gelu", batch_first=True) for _ in range(6))
        )

    def forward(self, tokens: Any) -> list[Any]:
        return [self.layers(self.words(tokens) + self.places[: tokens.shape[1]])]


def _place(module: Any) -> Any:
    return module.eval().to("cuda", memory_format=torch.channels_last)


def _on_images(layer: Any) -> Callable[[Any], list[Any]]:
    placed = _place(layer)
    return lambda x: [placed(x.permute(0, 3, 1, 2)).relu_().permute(0, 2, 3, 1)]


def _product() -> Callable[[Any], list[Any]]:
    layer = _place(nn.Linear(2048, 2048))
    return lambda x: [layer(x)]


# PyTorch has no int8 convolutions for CUDA.
NETWORKS: dict[str, Callable[[], Callable[[Any], list[Any]]]] = {
    "ssd": lambda: _place(_Ssd()),
    "unet": lambda: _place(_Unet()),
    "encoder": lambda: _place(_Encoder()),
    "convolution": lambda: _on_images(_conv(64, 64, 3)),
    "depthwise": lambda: _on_images(_conv(128, 128, 3, groups=128)),
    "product": _product,
    "softmax": lambda: lambda x: [x.softmax(-1)],
    "attention": lambda: lambda x: [functional.scaled_dot_product_attention(*[x[None]] * 3)[0]],
}


class Peer:
    """It is called as a compiled model is."""

    def __init__(self, name: str) -> None:
        # TF32 has 10 bits of mantissa, which is outside the accuracy contract.
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        self._network = torch.inference_mode()(NETWORKS[name]())

    def __call__(self, array: Any) -> list[Any]:
        return [each.cpu().numpy() for each in self._network(torch.from_numpy(array).cuda())]
