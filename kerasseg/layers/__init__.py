"""The papers' blocks as Keras layers. Importing this registers them for `keras.saving`."""

from kerasseg.layers.attention_refinement import AttentionRefinement
from kerasseg.layers.ds_conv import DSConv

__all__ = ["AttentionRefinement", "DSConv"]
