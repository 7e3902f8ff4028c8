"""Results to tables, pictures and HTML. No Keras."""
