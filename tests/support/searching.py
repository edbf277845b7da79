"""Cached plans with titles that are hard to search."""

from django.utils import timezone

from plans.cache import store
from rabisite.manager import decoding, wire
from tests.support import shapes

TITLES = [
    "修复登录问题",
    "登山 录音",
    "Fix OAuth登录 flow",
    "ＡＰＩ　Straße",
    "100% done_now",
    'say "hi" AND *bye*',
    "a-b NEAR(c)",
]


def fill(titles, source="source", **fields):
    plans = [
        {"id": f"plan-{n}", "title": title, "role": "execution", "taskBinding": shapes.binding(f"session-{n // 2}")}
        | fields
        for n, title in enumerate(titles)
    ]
    rows = [decoding.require(shapes.summary(plan, "newer"), wire.Summary) for plan in plans]
    store.merge(source, "Mika", rows, timezone.now())
