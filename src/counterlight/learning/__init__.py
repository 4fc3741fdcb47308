"""Data sets, gradient methods and the training loop."""
