"""Random trains, and a brute-force model to judge the engine's answers by."""
