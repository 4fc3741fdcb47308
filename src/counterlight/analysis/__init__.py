"""What can be done with any network: check, view, characterize, evaluate, sweep, fit and export."""
