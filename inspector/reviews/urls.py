from django.urls import include, path

from inspector.reviews.views import comments, layouts, proposing, reviews

_revision = [
    path("", reviews.show, name="revision"),
    path("since/<int:earlier>/", reviews.since, name="revision-since"),
    path("cost/", reviews.cost, name="revision-cost"),
    path("cost/again/", reviews.estimate_again, name="estimate-again"),
    path("decide/", reviews.decide, name="decide"),
    path("baseline.json", reviews.baseline, name="baseline"),
    path("rows/<anchor>/", comments.row, name="revision-row"),
    path("rows/<anchor>/comments/", comments.on_row, name="comment-on-row"),
]

urlpatterns = [
    path("layouts/", layouts.layouts, name="layouts"),
    path("layouts/<int:call>/", layouts.layout, name="layout"),
    path("reviews/", reviews.listing, name="reviews"),
    path("reviews/new/", proposing.new, name="new-review"),
    path("reviews/from-variant/<int:variant>/", proposing.from_experiment, name="review-variant"),
    path("reviews/<int:review>/", reviews.show, name="review"),
    path("reviews/<int:review>/edit/", proposing.edit, name="edit-review"),
    path("reviews/<int:review>/revise/", proposing.revise, name="revise"),
    path("reviews/<int:review>/delete/", proposing.delete, name="delete-review"),
    path("reviews/<int:review>/revisions/<int:revision>/", include(_revision)),
    path("calls/<int:call>/comments/", comments.on_call, name="comment-on-call"),
    path("threads/<int:thread>/", comments.reply, name="reply"),
    path("comments/expired/", comments.on_expired_calls, name="expired-comments"),
    path("comments/<int:comment>/", comments.edit, name="edit-comment"),
]
