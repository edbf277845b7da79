"""Django's admin, open to the Admins group as well as to staff. Settings name this module, so it imports late."""

from django.contrib import admin
from django.contrib.admin.apps import AdminConfig
from django.http import HttpRequest


class SiteForAdmins(admin.AdminSite):
    def has_permission(self, request: HttpRequest) -> bool:
        from rabisite.access import backends

        return super().has_permission(request) or backends.is_admin(request.user)


class SiteConfig(AdminConfig):
    default_site = "rabisite.access.admin_site.SiteForAdmins"
