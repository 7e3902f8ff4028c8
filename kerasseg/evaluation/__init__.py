"""Masks to scores and their intervals. No Keras."""
