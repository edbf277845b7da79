from django.urls import path

from speech import views

urlpatterns = [path("speech/state/", views.state, name="speech-state")]
