"""What a request gets when the server cannot do its part."""

import sys

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views import defaults

from inspector.jobs.disk import disk_is_full


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls it while it handles the exception, also for one from a middleware that read an upload."""
    if disk_is_full(sys.exception()):
        return HttpResponse(render_to_string("507.html"), status=507)
    return defaults.server_error(request)
