"""A Manager's status colours, validated and made readable in both themes."""

import re
from functools import lru_cache

Rgb = tuple[float, ...]

# --surface of static/runtime/theme.css in the dark theme.
DARK_SURFACE = "#1c1e23"
AA_CONTRAST = 4.5

_HEX = re.compile(r"#[0-9a-fA-F]{6}")
_BLACK, _WHITE = (0.0, 0.0, 0.0), (255.0, 255.0, 255.0)


def is_colour(text: str) -> bool:
    return _HEX.fullmatch(text) is not None


def contrast(one: str, other: str) -> float:
    """The WCAG 2 contrast ratio."""
    darker, lighter = sorted(_luminance(_rgb(colour)) for colour in (one, other))
    return (lighter + 0.05) / (darker + 0.05)


@lru_cache(maxsize=256)
def themed(accent: str, background: str, foreground: str) -> tuple[str, ...]:
    """The accent, then background and text for the light theme, then for the dark. Empty if invalid."""
    if not all(map(is_colour, (accent, background, foreground))):
        return ()
    dark = _hex(_mix(_rgb(DARK_SURFACE), _rgb(accent), 0.22))
    return accent, background, _readable(foreground, background), dark, _readable(accent, dark)


def _readable(text: str, background: str) -> str:
    """`text`, moved towards black or white only as far as AA contrast needs."""
    goal = max(_BLACK, _WHITE, key=lambda end: contrast(_hex(end), background))
    shades = (_hex(_mix(_rgb(text), goal, step / 20)) for step in range(21))
    return next(shade for shade in shades if contrast(shade, background) >= AA_CONTRAST)


def _rgb(colour: str) -> Rgb:
    return tuple(bytes.fromhex(colour[1:]))


def _hex(colour: Rgb) -> str:
    return "#" + bytes(map(round, colour)).hex()


def _mix(start: Rgb, end: Rgb, share: float) -> Rgb:
    return tuple(a + (b - a) * share for a, b in zip(start, end, strict=True))


def _luminance(colour: Rgb) -> float:
    red, green, blue = (
        part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4
        for part in (channel / 255 for channel in colour)
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
