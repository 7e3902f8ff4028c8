"""Segmentation networks as plain functional models: RGB in 0..255 to logits."""

from kerasseg.models.attention_unet import AttentionUNet
from kerasseg.models.bi_unet import BiUNet
from kerasseg.models.bise_unet import BiSeUNet
from kerasseg.models.bisenet import BiSeNet
from kerasseg.models.edge_unet import EdgeUNet
from kerasseg.models.hardnet import HarDNet
from kerasseg.models.unet import UNet
from kerasseg.models.unet_plus_plus import UNetPlusPlus

__all__ = [
    "AttentionUNet",
    "BiSeNet",
    "BiSeUNet",
    "BiUNet",
    "EdgeUNet",
    "HarDNet",
    "UNet",
    "UNetPlusPlus",
]
