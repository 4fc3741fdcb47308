"""Files from and for a real laboratory."""
