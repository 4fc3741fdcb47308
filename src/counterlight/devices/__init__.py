"""The pixelated devices of the bench: micromirrors, liquid-crystal modulators and cameras."""
