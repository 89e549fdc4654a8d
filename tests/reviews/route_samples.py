import json

from inspector.reviews import reviewing, threads
from inspector.reviews.proposals import from_paste
from tests.engine.layouts.traffic import body
from tests.web.routes import Plain


def samples(project):
    review = reviewing.open_review(project, None, from_paste(project, json.dumps(body()), None), "Sample")
    thread = threads.start_thread(None, "Why?", project=project, revision=review.revisions.get(), anchor="1-0")
    comment = thread.comments.get()
    return {
        "review": review.pk,
        "revision": Plain(1),
        "earlier": Plain(1),
        "anchor": Plain("1-0"),
        "thread": thread.pk,
        "comment": comment.pk,
    }
