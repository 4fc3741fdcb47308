"""The figures and reports of the ready-made studies, drawn from their saved data."""
