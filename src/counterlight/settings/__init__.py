"""Settings with units, presets and experiment files. Nothing here imports JAX."""
