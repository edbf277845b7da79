from typing import Any

from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.models import User

from rabisite.access import backends
from rabisite.runtime import cleaning


class SignInForm(AuthenticationForm):
    def clean_username(self) -> str:
        """The name as it is stored, whatever letter case it was typed in. An exact match comes first."""
        typed = cleaning.narrow(self.cleaned_data["username"])
        names = User.objects.values_list("username", flat=True)
        alike = [name for name in names if name.casefold() == typed.casefold()]
        return typed if typed in alike or not alike else alike[0]


class AdminSignInForm(SignInForm, AdminAuthenticationForm):
    def confirm_login_allowed(self, user: Any) -> None:
        if not backends.is_admin(user):
            super().confirm_login_allowed(user)
