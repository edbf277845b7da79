"""Who may open what in Django's admin."""

import re

import pytest

from rabisite.cli import people
from tests.support.routes import PATHS

LISTS = [path for path in PATHS if re.fullmatch(r"/admin/[a-z]+/[a-z]+/", path)]


def opened_by(client):
    return {path[7:-1] for path in LISTS if client.get(path).status_code == 200}


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("role", "shown"),
    [
        ("viewer", set()),
        ("operator", set()),
        ("admin", {"plans/policy", "plans/rule", "plans/receipt", "access/act", "agent/requiredpersona"}),
    ],
)
def test_only_admins_open_rules_and_nothing_else(client, role, shown):
    client.force_login(people.user_named("someone", role), "django.contrib.auth.backends.ModelBackend")
    assert opened_by(client) == shown


def test_the_owner_opens_every_list(builtin):
    assert len(opened_by(builtin.owner)) == len(LISTS) > 30
