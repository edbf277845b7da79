from django.urls import path

from rabisite.pages import (
    changes,
    connecting,
    devices,
    home,
    repository,
    session_actions,
    settings,
    task,
    telling,
    usage,
)
from rabisite.pages.pane import views as pane

urlpatterns = [
    path("", home.home, name="home"),
    path("snooze/", home.snooze, name="snooze"),
    path("attention/", telling.note_attention, name="attention"),
    path("news/", telling.next_notification, name="news"),
    path("away/dismiss/", telling.dismiss_card, name="away-dismiss"),
    path("sample/", home.change_sample, name="sample"),
    path("session/", pane.session, name="session"),
    path("session/answer/", session_actions.answer, name="session-answer"),
    path("session/reply/", session_actions.reply, name="session-reply"),
    path("session/commands/", session_actions.commands, name="session-commands"),
    path("session/message/", session_actions.change_message, name="session-message"),
    path("session/change/", session_actions.change, name="session-change"),
    path("session/locate/", pane.locate_agent, name="session-locate"),
    path("task/", task.task, name="task"),
    path("changes/", changes.changes, name="changes"),
    path("changes/sum/", changes.summary, name="changes-sum"),
    path("changes/notes/", session_actions.send_notes, name="changes-notes"),
    path("connect/", connecting.connect, name="connect"),
    path("devices/", devices.change, name="devices"),
    path("repository/", repository.repository, name="repository"),
    path("usage/", usage.usage, name="usage"),
    path("settings/", settings.settings, name="settings"),
    path("settings/test/", settings.test_connection, name="settings-test"),
    path("settings/start-rabi/", settings.start_rabi, name="settings-start-rabi"),
    path("settings/appearance/", settings.appearance, name="settings-appearance"),
    path("settings/<slug:key>/", settings.save, name="settings-save"),
]
