"""Recipes and the loop that runs them, on any Keras backend."""
