"""Labelled data sets, read from files and made ready for the DMD. Nothing here imports JAX."""
