"""Places in a template that higher apps fill, so that the template need not name them."""

from collections import defaultdict

_templates: dict[str, list[str]] = defaultdict(list)


def fill(slot: str, template_name: str) -> None:
    """Call it in `AppConfig.ready()`. The template is drawn with the context of `{% slot %}`."""
    _templates[slot].append(template_name)


def templates_in(slot: str) -> list[str]:
    return _templates.get(slot, [])
