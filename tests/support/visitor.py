"""Use a running server over HTTP, as a browser without scripts would."""

import httpx2

from tests.support.waiting import wait_until

ADD_LOGS = "/p/default/logs/"


class Visitor:
    def __init__(self, server):
        self._client = httpx2.Client(base_url=server.url, timeout=120, headers={"Connection": "close"})

    def get(self, path):
        return self._client.get(path, follow_redirects=True)

    def post(self, path, data=None, *, form_at=None, **options):
        self.get(form_at or path)
        token = {"csrfmiddlewaretoken": self._client.cookies["csrftoken"]}
        return self._client.post(path, data=token | (data or {}), **options)

    def try_upload(self, data, name="calls.jsonl"):
        return self.post(ADD_LOGS, files={"files": (name, data)})

    def upload(self, data, name="calls.jsonl"):
        assert self.try_upload(data, name).status_code == 302

    def imports(self):
        return self.get(f"{ADD_LOGS}imports/").text

    def wait_for_imports(self):
        """The list of imports, once none is under way. None may have failed."""

        def finished():
            page = self.imports()
            return 'id="imports"' in page and "<progress" not in page and page

        page = wait_until(finished, "the imports", seconds=120, pause=0.2)
        assert "notice error" not in page, page
        return page
