"""The application, for a WSGI server other than `serve`. Jobs then need REDIS_URL and a `worker`."""

from django.core.handlers.wsgi import WSGIHandler

from inspector.web import startup

startup.configure()
startup.prepare()
application = WSGIHandler()
