from html import unescape

from inspector.reviews.models import Review
from tests.reviews.conftest import words


def test_an_untouched_revision_keeps_the_experiments_change_to_messages(person, client, load, run_jobs):
    load()
    experiment = person.tries_fix()
    run_jobs()
    variant = experiment.variants.get()
    person.post("review-variant", variant.pk, title="Steady", seen=variant.version)
    review = Review.objects.get()
    url = f"{review.get_absolute_url()}revise/"
    form = client.get(url)
    assert "also changes messages" in words(form)
    shown = unescape(form.text.split("<textarea")[1].partition(">")[2].partition("</textarea>")[0])

    client.post(url, {"pasted": shown.replace("\n", "\r\n"), "seen": 1})
    run_jobs()
    changed = client.post(url, {"pasted": shown.replace("parcel shop", "shop"), "seen": 2})
    assert changed.status_code == 302, words(changed)

    first, second, third = review.revisions.order_by("number")
    assert first.content.goes_beyond
    assert (second.content.steps, second.content.goes_beyond) == (first.content.steps, True)
    assert (second.estimate.figures, second.unchanged) == (first.estimate.figures, True)
    assert "also changed messages or settings. This one does not." in person.reads(third)
