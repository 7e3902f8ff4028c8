"""Segmentation networks as plain functional models: RGB in 0..255 to logits."""

from kerasseg.models.bise_unet import BiSeUNet
from kerasseg.models.edge_unet import EdgeUNet

__all__ = ["BiSeUNet", "EdgeUNet"]
