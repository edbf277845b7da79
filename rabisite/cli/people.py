"""`rabisite login --user` and `rabisite token`."""

import click
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from rabisite.access import callers
from rabisite.access.models import Token
from rabisite.access.roles import Role
from rabisite.runtime import cleaning
from rabisite.runtime.datadir import StartError


def user_named(name: str, role: str | None) -> User:
    """Find or create a user. Creating one needs --role, so that a typo creates nobody."""
    name = cleaning.narrow(name)
    user = User.objects.filter(username__iexact=name).first() or User(username=name, password=make_password(None))
    if not (user.pk or role):
        raise StartError(f"There is no user {name!r}. Add --role to make one.")
    if not user.is_active:
        raise StartError(f"{user.username} is switched off in admin.")
    try:
        user.full_clean()
    except ValidationError as error:
        raise StartError(error.messages[0]) from None
    user.save()
    if role:
        callers.give_role(user, Role[role.upper()])
    return user


def make_token(name: str, role: str) -> None:
    name = " ".join(cleaning.narrow(name).split())
    if not (0 < len(name) <= 100 and name.isprintable()):
        raise StartError("A token's name has 1 to 100 characters.")
    if Token.objects.filter(name__iexact=name).exists():
        raise StartError(f"There is a token {name!r} already. Revoke it first, or choose another name.")
    click.echo(callers.new_token(Token(name=name, role=Role[role.upper()])))


def revoke_token(name: str) -> None:
    if not Token.objects.filter(name__iexact=" ".join(cleaning.narrow(name).split())).delete()[0]:
        raise StartError(f"There is no such token. There are: {', '.join(map(str, Token.objects.all())) or 'none'}.")
    click.echo("The token is revoked.")
