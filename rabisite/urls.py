from django.contrib import admin
from django.urls import include, path
from django.utils.translation import gettext_lazy as _

from rabisite.access.forms import AdminSignInForm

admin.site.site_header = admin.site.site_title = "rabisite"
admin.site.login_form = AdminSignInForm
admin.site.index_title = _("Administration")

urlpatterns = [
    path("", include("rabisite.pages.urls")),
    path("", include("plans.urls")),
    path("", include("recap.urls")),
    path("", include("speech.urls")),
    path("", include("rabisite.access.urls")),
    path("admin/", admin.site.urls),
    path("", include("rabisite.builtin.api.operations")),
]
