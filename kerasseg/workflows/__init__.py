"""The public verbs and the run folder. Keras is imported only when a verb needs it."""
