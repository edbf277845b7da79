from django.urls import path

from rabisite.access import proofs, views

urlpatterns = [
    path("sign-in/", views.sign_in, name="sign-in"),
    path("sign-out/", views.sign_out, name="sign-out"),
    path("agent/proof", proofs.prove),
]
