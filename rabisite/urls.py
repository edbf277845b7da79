from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import include, path
from django.utils.translation import gettext_lazy as _

from rabisite.access.forms import AdminSignInForm
from rabisite.pages import locating
from rabisite.runtime import outages

admin.site.site_header = admin.site.site_title = "rabisite"
admin.site.login_form = AdminSignInForm
admin.site.index_title = _("Administration")


async def healthz(request: HttpRequest) -> HttpResponse:
    if outages.has_met_damage():
        return HttpResponse(f"{outages.DAMAGED}\n", status=503, content_type="text/plain")
    return HttpResponse("ok\n", content_type="text/plain")


urlpatterns = [
    path("healthz", healthz),
    path("rabiroute/locate-agent", locating.route),
    path("", include("rabisite.pages.urls")),
    path("", include("plans.urls")),
    path("", include("recap.urls")),
    path("", include("speech.urls")),
    path("", include("rabisite.access.urls")),
    path("", include("rabisite.tools.urls")),
    path("admin/", admin.site.urls),
    path("", include("rabisite.builtin.api.operations")),
]
