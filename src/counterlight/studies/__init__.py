"""Measurements made on the bench: checks, characterisation, sweeps and studies."""
