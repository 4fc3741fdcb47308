"""The table of an experiment's dotted keys. A listed train has its own parts' keys."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from counterlight.errors import SettingsError
from counterlight.settings.data import BUILT_IN
from counterlight.settings.section import USUAL_WAVELENGTH, Section
from counterlight.settings.units import Limits


@dataclass(frozen=True)
class Keys:
    """Every `section.field` of `sections` but the `hidden` ones. `help` says where to see them."""

    sections: Mapping[str, type[Section]]
    hidden: frozenset[str] = frozenset()
    help: str = "`counterlight init` lists the settings."

    def __iter__(self) -> Iterator[str]:
        return iter(self._stems)

    def __contains__(self, key: str) -> bool:
        return key in self._stems

    @cached_property
    def _stems(self) -> dict[str, None]:
        every = (f"{s}.{name}" for s, kind in self.sections.items() for name in kind.model_fields)
        return dict.fromkeys(key for key in every if key not in self.hidden)

    def split(self, key: str) -> list[str]:
        """A known key's section, name and any Zernike mode. An unknown one gets a suggestion."""
        parts = key.split(".")
        stem = ".".join(parts[:2])
        if stem in self._stems and len(parts) == (3 if parts[1] == "aberration" else 2):
            return parts
        if stem in self._stems and parts[1] == "aberration":
            raise SettingsError(f"{key} needs one mode, as in {stem}.astigmatism.")
        raise SettingsError(f"{key} is not a setting. {self._hint(parts)}")

    def about(self, key: str) -> dict[str, Any]:
        """A setting's `unit` and `origin`, and whether it names a `file`."""
        section, name, *_ = self.split(key)
        return self.sections[section].about(name)

    def unit(self, key: str) -> str:
        """The unit that a setting is shown in, or an empty string."""
        return self.about(key)["unit"]

    def limits(self, key: str, wavelength: float = USUAL_WAVELENGTH) -> Limits:
        section, name, *_ = self.split(key)
        return self.sections[section].limits(name, wavelength)

    def annotation(self, key: str) -> Any:
        section, name, *_ = self.split(key)
        return self.sections[section].model_fields[name].annotation

    def names_file(self, key: str, value: Any) -> bool:
        """Whether a setting's value is the path of a file."""
        words = BUILT_IN if key == "training.dataset" else ("none",)
        takes_path = key == "training.dataset" or "file" in self.about(key)
        is_text = isinstance(value, str | Path)
        return takes_path and is_text and str(value).strip().lower() not in words

    def _hint(self, parts: list[str]) -> str:
        kind, stem = self.sections.get(parts[0]), ".".join(parts[:2])
        word = getattr(kind, "kind", "")
        among = [key for key in self if key.startswith(f"{parts[0]}.")] if word else list(self)
        close = get_close_matches(stem, among, 1, 0.85 if word else 0.7)
        close = close or [key for key in among if key.endswith(f".{parts[-1]}")]
        if close and close[0].endswith(".aberration"):
            close = [".".join([close[0], *parts[2:]])]
        if close:
            return f"Did you mean {close[0]}?"
        fields = ", ".join(key.partition(".")[2] for key in among)
        return f"The kind {word} has: {fields}." if word else self.help
