from django.urls import path

from inspector.gateway import views

urlpatterns = [
    path("", views.checks, name="gateway"),
    path("new/", views.start, name="start-gateway-check"),
    path("<int:check>/", views.show, name="gateway-check"),
    path("<int:check>/delete/", views.delete, name="delete-gateway-check"),
]
