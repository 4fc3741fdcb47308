"""A network, and the bench that plans, calibrates and runs it. It knows no settings."""
