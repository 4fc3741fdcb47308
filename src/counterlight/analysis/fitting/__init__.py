"""Fits settings to a table of measurements, to make a twin of a real bench."""
