from django.urls import path

from rabisite.pages import home, settings

urlpatterns = [
    path("", home.home, name="home"),
    path("snooze/", home.snooze, name="snooze"),
    path("sample/", home.change_sample, name="sample"),
    path("settings/", settings.settings, name="settings"),
    path("settings/test/", settings.test_connection, name="settings-test"),
    path("settings/appearance/", settings.appearance, name="settings-appearance"),
    path("settings/<slug:key>/", settings.save, name="settings-save"),
]
