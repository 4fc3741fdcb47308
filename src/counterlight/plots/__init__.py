"""Pictures and reports, drawn from saved results."""
