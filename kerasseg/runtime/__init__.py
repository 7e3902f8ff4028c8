"""Model files to masks and timings. No Keras."""
