"""The errors that counterlight raises for input it cannot use."""


class CounterlightError(ValueError):
    """Bad input. The message names the cause and the fix."""


class SettingsError(CounterlightError):
    """A setting, an experiment file or a results file cannot be used."""


class SamplingError(CounterlightError):
    """The engine cannot sample a plane to the tolerance asked for."""


class TooLargeError(SamplingError):
    """A plane would need too many points, for all the light that a plan must allow for.

    `reached` is the least error that was measured on smaller planes, or 0 if none was.
    """

    def __init__(self, cause: str, fix: str = "", reached: float = 0.0) -> None:
        super().__init__(f"{cause} {fix}".strip())
        self.cause, self.fix, self.reached = cause, fix, reached


class TooSteepError(SamplingError):
    """Light that a plan must allow for would be too steep for a paraxial gap."""


class OutgrownError(SamplingError):
    """The light is steeper behind a mask, or brighter in a medium, than a plan assumed."""
