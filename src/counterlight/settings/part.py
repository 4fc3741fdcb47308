"""One `[[train]]` table, and the register of their kinds."""

from difflib import get_close_matches
from typing import Any, ClassVar

from counterlight.errors import SettingsError
from counterlight.settings.section import Section, setting

KINDS: dict[str, type["Part"]] = {}
"""Each kind of table, by the word that a file calls it."""

REQUIRED, GIVEN = "required", "follows the train"


class Part(Section):
    """The fields of one kind of `[[train]]` table. Subclass it to add a kind of your own.

    Name the kind in the class statement, declare each field with `field`, and return the optics
    from `element`. A field can then be set, swept and fitted as `<name>.<field>`.

    Example:
        >>> class Window(cl.Part, kind="window"):
        ...     wedge: float = cl.field("mrad", "the angle between its faces", default=0.0)
        ...     def element(self):
        ...         return cl.Tilt(x=0.5 * self.wedge)
    """

    kind: ClassVar[str] = ""

    def __init_subclass__(cls, kind: str = "", **options: Any) -> None:
        super().__init_subclass__(**options)
        if not kind:
            return
        if (taken := KINDS.get(kind)) and taken.__module__ != cls.__module__:
            raise SettingsError(f"The kind {kind!r} is already defined, in {taken.__module__}.")
        cls.kind, KINDS[kind] = kind, cls

    def element(self) -> Any:
        """The `Element` that stands in the train. Fields are in SI, and a fit traces them."""
        raise SettingsError(f"The kind {self.kind!r} must define `element`, to give its optics.")


def field(unit: str, description: str, *, default: Any = ..., **limits: Any) -> Any:
    """Declare a field of a `Part`.

    Args:
        unit: What it is shown in, which fixes its dimension: "nm", "um", "mm", "1/m", "rad",
            "mrad", "urad", "deg", "waves", "uW", "mW/cm^2", "s", "us", "ns", "MHz", "K" or "degC".
            "" is a number.
        description: Its meaning, for written files and error messages.
        default: Its value in SI, if a table may leave it out.
        **limits: Any of `ge`, `gt`, `le` and `lt`, in SI.
    """
    origin = REQUIRED if default is ... else GIVEN if default is None else "assumed"
    return setting(default, unit, origin, description, **limits)


def kind_of(word: Any) -> type[Part]:
    """The kind that a table's `kind` names, in any case and with any separator."""
    spelt = "_".join(str(word).lower().replace("-", " ").split())
    if spelt in KINDS:
        return KINDS[spelt]
    close = get_close_matches(spelt, KINDS, 1)
    hint = f"Did you mean {close[0]}?" if close else f"The kinds are: {', '.join(KINDS)}."
    raise SettingsError(
        f"kind = {word!r} is not known. {hint} For a kind of your own, give its file with --kinds, "
        "or import it in Python."
    )


def automatic_name(kind: str, number: int) -> str:
    """The name of the table at `number`, from 1, if it has none of its own."""
    return f"{kind}_{number}"
