"""The kinds of `[[train]]` table. Importing this package registers the built-in ones."""

from counterlight.settings.kinds import devices, media, optics

__all__ = ["devices", "media", "optics"]
