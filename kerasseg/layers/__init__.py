"""The papers' blocks as Keras layers. Importing this registers them for `keras.saving`."""

from kerasseg.layers.attention_refinement import AttentionRefinement
from kerasseg.layers.bi_level_routing_attention import BiLevelRoutingAttention
from kerasseg.layers.ds_conv import DSConv
from kerasseg.layers.pixel_expand import PixelExpand
from kerasseg.layers.pixel_merge import PixelMerge

__all__ = ["AttentionRefinement", "BiLevelRoutingAttention", "DSConv", "PixelExpand", "PixelMerge"]
