"""The bench of Spall, Guo and Lvovsky: its layout, trains, calibration and measurements."""
