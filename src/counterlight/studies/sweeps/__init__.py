"""A finished sweep in the forms that other programs read."""
