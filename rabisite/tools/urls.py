from django.urls import path

from rabisite.tools.routes import ROUTES

urlpatterns = [path(address.removeprefix("/"), view) for address, view in ROUTES.items()]
