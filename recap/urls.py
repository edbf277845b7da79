from django.urls import path

from recap import api, other_profiles, views

urlpatterns = [
    path("recap/presence/", views.note_presence, name="recap-presence"),
    path("recap/generate/", views.generate, name="recap-generate"),
    path("recap/dismiss/", views.dismiss, name="recap-dismiss"),
    path("recap/read/", views.mark_read, name="recap-read"),
    path("recap/text/", views.text, name="recap-text"),
    path("api/dsh-session-recap", api.route),
    path("agent/recap", other_profiles.route),
]
