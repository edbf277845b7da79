from django.apps import AppConfig


class PagesConfig(AppConfig):
    name = "rabisite.pages"

    def ready(self) -> None:
        from rabisite.access import roles

        roles.require(roles.Role.VIEWER, "/settings/appearance/")
        roles.require_below(roles.Role.ADMIN, "/settings/", "/sample/")
