from django.urls import include, path

from inspector.conversations.search.views import find
from inspector.conversations.views import (
    blocks,
    causes,
    conversation,
    family,
    filter_menus,
    findings,
    lists,
    overview,
    tasks,
    uploads,
)

_call = [
    path("", conversation.call, name="call"),
    path("transcript/", conversation.transcript, name="transcript"),
    path("family/", family.family, name="family"),
    path("compare/", conversation.compare, name="compare"),
    path("with-fix/", conversation.with_fix, name="with-fix"),
    path("find/", find, name="find"),
    path("json", blocks.raw, name="call-json"),
    path("folds/<int:start>-<int:stop>/", blocks.fold, name="fold"),
    path("blocks/<path>/", blocks.block, name="block"),
    path("blocks/<path>/files/<int:number>", blocks.block_file, name="block-file"),
]

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("summary/", overview.summary, name="summary"),
    path("causes/", causes.causes, name="causes"),
    path("findings/", findings.findings, name="findings"),
    path("findings/<slug:finding>/", findings.finding, name="finding"),
    path("findings/<slug:finding>/task/", tasks.task, name="task"),
    path("findings/<slug:finding>/accept/", findings.accept, name="accept-finding"),
    path("findings/<slug:finding>/reopen/", findings.reopen, name="reopen-finding"),
    path("filters/<slug:menu>/", filter_menus.menu, name="filter-menu"),
    path("breakdown/", lists.breakdown, name="breakdown"),
    path("conversations/", lists.conversations, name="conversations"),
    path("conversations/<int:call>/", conversation.conversation, name="conversation"),
    path("calls/<int:call>/", include(_call)),
    path("logs/", uploads.add_logs, name="add-logs"),
    path("logs/imports/", uploads.imports, name="imports"),
    path("logs/demo/", uploads.load_demo, name="load-demo"),
    path("logs/agent/", uploads.read_agent, name="read-agent"),
]
