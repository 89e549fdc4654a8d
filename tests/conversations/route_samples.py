import io
import json

from inspector.conversations.ingest.importing import import_logs
from inspector.conversations.storage.findings import stored_findings
from inspector.conversations.storage.store import Store
from inspector.engine.reports.finding_keys import finding_id
from inspector.formats.reading import LogFile
from tests.conversations.logs import ingest
from tests.engine.traffic import TOOLS, history, marked, turn
from tests.web.routes import Plain

IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
REQUEST = {"model": "claude-opus-5-5", "max_tokens": 10, "messages": [{"role": "user", "content": [IMAGE]}]}


def samples(project):
    log = "".join(json.dumps({"timestamp": f"2026-12-01T09:0{n}:00Z", "request": REQUEST}) + "\n" for n in range(2))
    upload = project.uploads.create(name="sample.jsonl")
    import_logs(upload, [LogFile(upload.name, lambda: io.BytesIO(log.encode()))])
    call = project.calls.latest("pk").pk
    ingest(project, [turn(history(1), 900), turn(history(2), 909, tools=marked(TOOLS[::-1]))])
    return {
        "finding": finding_id(stored_findings(Store(project))[0].key),
        "upload": upload.pk,
        "call": call,
        "path": Plain("messages[0].content[0]"),
        "starter-link:secret": Plain("unknown"),
        "menu": Plain("labels"),
        "number": Plain(0),
        "start": Plain(0),
        "stop": Plain(1),
    }
