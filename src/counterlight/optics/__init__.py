"""Grids, fields and the elements that light meets."""
