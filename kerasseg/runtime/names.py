"""The runtimes' names. The command line reads them before it has imported NumPy."""

DEFAULT_RUNTIME = "ai-edge-litert"
# By package, as each calls itself.
RUNTIMES = {DEFAULT_RUNTIME: "LiteRT", "tflite-runtime": "tflite-runtime"}
