"""The errors that counterlight raises for input it cannot use."""


class CounterlightError(ValueError):
    """Bad input. The message names the cause and the fix."""


class SettingsError(CounterlightError):
    """A setting, an experiment file or a results file cannot be used."""


class SamplingError(CounterlightError):
    """The engine cannot sample a plane to the tolerance asked for."""
