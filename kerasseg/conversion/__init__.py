"""Keras to TFLite. It needs the TensorFlow backend, so it runs in a child process."""
