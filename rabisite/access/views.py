from typing import Any

from django.contrib import auth
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_http_methods, require_POST

from rabisite.access import signin
from rabisite.access.forms import SignInForm
from rabisite.runtime import cleaning


@require_http_methods(["GET", "POST"])
def sign_in(request: HttpRequest) -> HttpResponse:
    """Sign in by link or password. In an iframe a link cannot be opened, so it can be pasted."""
    given = request.POST if request.method == "POST" else request.GET
    token = cleaning.trimmed(given.get("token", "")).rpartition("token=")[2]
    form = SignInForm(request, request.POST if "username" in request.POST else None)
    user = signin.redeem(token) if token else form.is_valid() and form.get_user()
    if user:
        auth.login(request, user, signin.BACKEND)
    elif token or form.is_bound:
        return _form(request, 403, spent=bool(token), is_wrong=form.is_bound)
    elif not request.user.is_superuser:
        # Someone who is signed in already still gets the form, since they may want to sign in as the owner.
        return _form(request, 200, spent=False, is_wrong=False)
    return redirect(_next(request))


def locked_out(request: HttpRequest, *unused: Any) -> HttpResponse:
    return _form(request, 429, is_locked=True)


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("home")


def _form(request: HttpRequest, status: int, **context: bool) -> HttpResponse:
    return render(request, "access/sign_in.html", {"next": _next(request), **context}, status=status)


def _next(request: HttpRequest) -> str:
    wanted = request.GET.get("next", "")
    return wanted if wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, set()) else reverse("home")
