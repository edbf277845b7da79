from django.contrib import auth
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from rabisite.access import signin
from rabisite.runtime import typed


@require_GET
def sign_in(request: HttpRequest) -> HttpResponse:
    token = typed.trimmed(request.GET.get("token", ""))
    if token and (owner := signin.redeem(token)):
        auth.login(request, owner)
    if request.user.is_authenticated:
        return redirect("home")
    return render(request, "access/sign_in.html", {"spent": bool(token)}, status=403 if token else 200)


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("home")
