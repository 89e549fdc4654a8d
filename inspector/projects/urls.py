from django.urls import path

from inspector.projects.views import home

urlpatterns = [
    path("", home.home, name="home"),
]
