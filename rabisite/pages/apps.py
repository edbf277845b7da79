from django.apps import AppConfig


class PagesConfig(AppConfig):
    name = "rabisite.pages"

    def ready(self) -> None:
        from rabisite.access import roles
        from rabisite.agents import dsh
        from rabisite.pages import locating
        from rabisite.runtime import slots

        roles.require(roles.Role.VIEWER, "/settings/appearance/", "/attention/", "/news/", "/away/dismiss/")
        roles.require_below(roles.Role.ADMIN, "/settings/", "/sample/")
        # The panel links to these. They keep what is the owner's to the owner.
        roles.let_frames_use("/session/", "/changes/", "/usage/", "/task/")
        slots.fill("site.menu", "pages/meters/header.html")
        roles.let_frames_use("/attention/")
        slots.fill("panel.head", "pages/work_head.html")
        slots.fill("panel.work", "pages/work.html")
        slots.fill("approval.buttons", "pages/changes_so_far.html")
        dsh.on_call("page.locate", locating.LocateCall, locating.for_host)
