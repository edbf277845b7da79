from django.urls import path

from speech import views
from speech.routes import ROUTES

urlpatterns = [
    path("speech/state/", views.state, name="speech-state"),
    *(path(address.removeprefix("/"), route.view) for address, route in ROUTES.items()),
]
