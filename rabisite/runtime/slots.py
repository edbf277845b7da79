"""Places in a template that higher apps fill, so that the template need not name them."""

from collections import defaultdict
from collections.abc import Callable

_templates: dict[str, list[tuple[str, Callable[[], bool]]]] = defaultdict(list)


def fill(slot: str, template_name: str, when: Callable[[], bool] = lambda: True) -> None:
    """Call it in `AppConfig.ready()`. The template is drawn with the context of `{% slot %}`."""
    _templates[slot].append((template_name, when))


def templates_in(slot: str) -> list[str]:
    return [name for name, is_wanted in _templates.get(slot, []) if is_wanted()]
