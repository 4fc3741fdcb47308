"""Absorption that other programs give, for the tests and for the figure that compares with them."""

ELECSUS = {
    780.2413e-9: {"87Rb F=2": 345.66, "85Rb F=3": 922.93, "85Rb F=2": 677.14, "87Rb F=1": 223.37},
    794.979e-9: {
        "87Rb F=2 F'=1": 100.87, "87Rb F=2 F'=2": 104.24, "85Rb F=3": 358.06,
        "85Rb F=2": 292.54, "87Rb F=1 F'=1": 20.48, "87Rb F=1 F'=2": 100.65,
    },
    852.347e-9: {"Cs F=4": 3946.3, "Cs F=3": 3144.6},
    894.593e-9: {
        "Cs F=4 F'=3": 1575.9, "Cs F=4 F'=4": 1125.9, "Cs F=3 F'=3": 526.29, "Cs F=3 F'=4": 1577.8,
    },
}  # fmt: skip
"""A weak beam's absorption in 1/m at each Doppler peak, at 70 °C."""

RYDIQULE = {
    3.76e6: {1: 0.850, 10: 0.453, 100: 0.147, 1000: 0.0321},
    2.93e5: {1: 0.746, 10: 0.346, 100: 0.0904, 1000: 0.0107},
}
"""α / α₀ by transit rate and I/Iₛ, from the Lindblad equation over every sublevel (rydiqule 2.1.3).

That is for ⁸⁵Rb at 70 °C, with linear light on F = 3 → F′ = 4.
"""
