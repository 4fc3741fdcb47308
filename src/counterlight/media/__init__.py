"""Saturable media and the rubidium that they are made of."""
