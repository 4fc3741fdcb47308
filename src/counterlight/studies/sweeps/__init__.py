"""Sweeps: any settings, crossed with seeds, on this machine or on a Dask cluster."""

from counterlight.studies.sweeps.running import sweep

__all__ = ["sweep"]
