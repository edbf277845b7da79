"""Telling a panel that was drawn anew from one that was kept."""

from tests.support.agent import session_id


def fragment(site, its, **query):
    return site.page("/panel/", fragment=True, sessionId=its, **query)


def is_kept(site, its, rewrite, reader=None):
    """A change behind the site's back shows only in a new drawing."""
    title = session_id()
    for _ in range(3):
        fragment(site, its)
    rewrite(title)
    return title not in fragment(reader or site, its).source


def rewriting(sql, plan_id):
    statement = (
        "UPDATE plans_plandetail SET body = replace(body, '\"focus\":\"', '\"focus\":\"{}') WHERE body LIKE '%{}%'"
    )
    return lambda text: sql(statement.format(text, plan_id))
