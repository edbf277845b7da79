"""When a task is to start: a time as people type it, or a cron line. Pure."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError
from django.core.exceptions import ValidationError
from django.utils import dateparse
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext as _

from rabisite.runtime import cleaning

_ALIASES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_CLOCK = re.compile(r"(\d{1,2}):(\d\d)")
_FURTHEST = timedelta(days=3660)


@dataclass(frozen=True)
class Schedule:
    line: str
    zone: ZoneInfo

    def after(self, moment: datetime) -> datetime | None:
        """The first due time that is later."""
        # In an hour that the clocks repeat, cronsim may first give times that have passed.
        times = (each.astimezone(UTC) for each in CronSim(self.line, moment.astimezone(self.zone)))
        return next((each for each in times if each > moment), None)

    @property
    def words(self) -> str:
        """A line of a rarer kind stands for itself."""
        minute, hour, day, month, weekday = self.line.split()
        if (hour, day, month, weekday) == ("*", "*", "*", "*"):
            if minute.isdecimal():
                return _("Every hour at :%(minute)02d") % {"minute": int(minute)}
            if minute in ("*/5", "*/10", "*/15", "*/20", "*/30"):
                return _("Every %(number)s minutes") % {"number": minute.removeprefix("*/")}
        words = ""
        if minute.isdecimal() and hour.isdecimal() and month == "*":
            words = self._daily_words(f"{int(hour):02}:{int(minute):02}", day, weekday)
        return words or _("Repeats: %(line)s") % {"line": self.line}

    def _daily_words(self, clock: str, day: str, weekday: str) -> str:
        if weekday == "*" and day == "*":
            return _("Every day at %(time)s") % {"time": clock}
        if weekday == "*" and day.isdecimal():
            return _("Day %(day)s of every month at %(time)s") % {"day": int(day), "time": clock}
        if day != "*":
            return ""
        weekdays = CronSim(self.line, datetime.min).weekdays  # It is only parsed.
        if weekdays == {1, 2, 3, 4, 5}:
            return _("Monday to Friday at %(time)s") % {"time": clock}
        first, *others = weekdays
        if isinstance(first, int) and not others:
            return _("Every %(weekday)s at %(time)s") % {"weekday": WEEKDAYS[(first - 1) % 7], "time": clock}
        return ""


def read(typed: str, zone: ZoneInfo, now: datetime) -> Schedule:
    line = " ".join(cleaning.path(cleaning.narrow(typed)).replace("、", ",").lower().split())
    schedule = Schedule(_ALIASES.get(line, line), zone)
    advice = _("A cron line has five fields: minute, hour, day, month and weekday. “0 3 * * *” is every day at 03:00.")
    if len(schedule.line.split()) != 5:  # cronsim would take a sixth for seconds.
        raise ValidationError(advice)
    try:
        first = schedule.after(now)
    except CronSimError as error:
        raise ValidationError(f"{error}. {advice}") from None
    if first is None:
        raise ValidationError(_("This cron line is never due."))
    return schedule


def moment_in(typed: str, zone: ZoneInfo, now: datetime) -> datetime:
    """A time of day alone is its next one."""
    text = " ".join(cleaning.narrow(typed).upper().replace("/", "-").split())
    try:
        moment = _parsed(text, zone, now)
    except (ValueError, OverflowError):
        raise ValidationError(_("This is not a time. Write it as 15:00 or as 2027-03-01 15:00.")) from None
    if moment <= now:
        raise ValidationError(_("That time has passed."))
    if moment > now + _FURTHEST:
        raise ValidationError(_("That time is more than ten years away."))
    return moment


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(cleaning.identifier(name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValidationError(_("There is no time zone %(name)s.") % {"name": name}) from None


def _parsed(text: str, zone: ZoneInfo, now: datetime) -> datetime:
    if found := _CLOCK.fullmatch(text):
        today = datetime.combine(now.astimezone(zone).date(), time(int(found[1]), int(found[2])), zone)
        if today.astimezone(UTC) > now:
            return today.astimezone(UTC)
        return (today + timedelta(days=1)).astimezone(UTC)
    moment = dateparse.parse_datetime(text)
    if moment is None:
        raise ValueError(text)
    return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
