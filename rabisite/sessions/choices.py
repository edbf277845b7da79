"""What can be chosen when a session is started, in each agent's own words. Pure."""

from rabisite.manager import wire


class Choices(wire.Wire, frozen=True):
    """What is empty is as the user's terminal would have it."""

    model: str = ""
    effort: str = ""
    mode: str = ""


class Model(wire.Wire, frozen=True):
    value: str
    label: str
    efforts: tuple[str, ...] = ()
    usual_effort: str = ""


class Mode(wire.Wire, frozen=True):
    value: str
    label: str
    description: str = ""
    asks_nothing: bool = False  # The agent does everything without asking. It is never a default.


class Menu(wire.Wire, frozen=True):
    """What an agent offers in one folder. A list that it does not have is empty."""

    models: tuple[Model, ...] = ()
    modes: tuple[Mode, ...] = ()
    usual: Choices = Choices()  # What empty choices come to there, as far as that is known.
    takes_other_models: bool = False  # A model that is not listed may be named too.
