"""Ready-made studies of the slit, the depth, aberrations, crosstalk and the probe."""
