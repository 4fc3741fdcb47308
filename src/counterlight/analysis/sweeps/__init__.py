"""Sweeps: any settings, crossed with seeds, on this machine or on a Dask cluster."""

from counterlight.analysis.sweeps.running import sweep

__all__ = ["sweep"]
