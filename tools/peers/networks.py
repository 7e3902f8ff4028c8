"""The peers, as PyTorch modules from normalised NCHW images to one logit."""

from collections.abc import Callable

import segmentation_models_pytorch as smp
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

SIZE = 256


def _unit(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


def _double(x: Tensor) -> Tensor:
    return interpolate(x, scale_factor=2, mode="bilinear")


def _mean(x: Tensor) -> Tensor:
    return nn.functional.adaptive_avg_pool2d(x, 1)


class _Refinement(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.local = _unit(width, width, 3)
        self.gate = nn.Sequential(nn.Conv2d(width, width, 1, bias=False), nn.BatchNorm2d(width))

    def forward(self, x: Tensor) -> Tensor:
        x = self.local(x)
        return x * self.gate(_mean(x)).sigmoid()


class PaperNetwork(nn.Module):
    """The BiSe-UNet of the paper's Table 1, in the framework that the paper deploys it from."""

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(_unit(a, b, 3, stride=2), _unit(b, b, 3))
            for a, b in ((3, 32), (32, 64), (64, 128), (128, 128), (128, 256))
        )
        self.arm16, self.arm32 = _Refinement(128), _Refinement(256)
        self.pooled, self.reduce = _unit(256, 256, 1), _unit(256, 128, 1)
        self.refined = _unit(128, 128, 1)
        self.decoder = nn.ModuleList(
            nn.Sequential(_unit(a, a, 3, groups=a), _unit(a, b, 1))
            for a, b in ((384, 128), (256, 128), (192, 64))
        )
        self.head = nn.Conv2d(64, 1, 1)
        assert sum(weight.numel() for weight in self.parameters()) == 2_509_153

    def forward(self, x: Tensor) -> Tensor:
        _, x4, x8, x16, x = [x := stage(x) for stage in self.stages]
        context = _double(self.reduce(self.arm32(x) + self.pooled(_mean(x))))
        skips = (self.refined(self.arm16(x16) + context), x8, x4)
        for block, skip in zip(self.decoder, skips, strict=True):
            x = block(torch.cat([_double(x), skip], dim=1))
        return _double(self.head(_double(x)))


def smp_unet(pretrained: bool = False) -> nn.Module:
    return smp.Unet("tu-mobilenetv2_100", encoder_weights=pretrained or None, classes=1)


def _yolo() -> nn.Module:
    from ultralytics.nn.tasks import SemanticSegmentationModel

    # Outside its export mode it stops at 1/8, before the last resize, as kerasseg's files do.
    return SemanticSegmentationModel("yolo26n-sem.yaml", nc=1, verbose=False)


PEERS: dict[str, Callable[[], nn.Module]] = {
    "paper": PaperNetwork,
    "smp_unet_mobilenetv2": smp_unet,
    "smp_linknet_mobilenetv4": lambda: smp.Linknet(
        "tu-mobilenetv4_conv_small", encoder_weights=None, classes=1
    ),
    "yolo26n_sem": _yolo,
}
