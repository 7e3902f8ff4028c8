"""Annotation files to shapes, and shapes to masks."""
