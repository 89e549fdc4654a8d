"""What a request gets when the server cannot do its part."""

import shutil
import sys
from itertools import chain
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.messages.storage.base import Message
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views import defaults

from inspector.jobs.disk import disk_is_full

_NEARLY_NOTHING = 1024**2
_NO_ROOM = "The server's disk is full, so nothing can be saved. Imports go on by themselves once there is room."


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls it while it handles the exception, also for one from a middleware that read an upload."""
    if disk_is_full(sys.exception()):
        return HttpResponse(render_to_string("507.html"), status=507)
    return defaults.server_error(request)


def full_disk_notice(request: HttpRequest) -> dict[str, Any]:
    """Tell every page. With SQLite there may be no room to write it down anywhere."""
    if settings.DATABASE_URL or shutil.disk_usage(settings.DATA_DIR).free > _NEARLY_NOTHING:
        return {}
    return {"messages": chain([Message(messages.ERROR, _NO_ROOM)], messages.get_messages(request))}
