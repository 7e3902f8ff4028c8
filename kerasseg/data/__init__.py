"""Folders to samples, splits and augmentation. No Keras."""
