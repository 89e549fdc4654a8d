"""LangSmith's runs, as its client lists them. Only an `llm` run is a call: its parents repeat its counts."""

from collections.abc import Iterable, Iterator

from inspector.engine.calls.call import Call, Loss, Source
from inspector.engine.jsondata import Json, as_dict, as_list, as_text, dumps
from inspector.formats import langchain, openai
from inspector.formats.counts import first_of, names
from inspector.formats.example import MODEL, REQUEST, START, Example
from inspector.formats.exchange import may_be_claude
from inspector.formats.logged_labels import logged_labels
from inspector.formats.reader import Outcome, Reader, Upload, attempt
from inspector.formats.records import Record
from inspector.formats.replies import reply_of
from inspector.formats.times import between, moment
from inspector.formats.usage import usage_in
from inspector.formats.wrappers import data_in

_SETTINGS = ("max_tokens", "tools", "tool_choice", "thinking", "output_config", "cache_control", "system", "betas")
_LOST = frozenset({Loss.SETTINGS, Loss.KEY_ORDER})
_RUN = {
    "run_type": "llm",
    "trace_id": "t",
    "start_time": START,
    "extra": {"metadata": {"ls_model_name": MODEL}, "invocation_params": {"max_tokens": 64}},
    "inputs": {"messages": [[{"type": "system", "content": REQUEST["system"]}, {"type": "human", "content": "Hello"}]]},
    "prompt_tokens": 1003,
    "prompt_token_details": {"cache_read": 900, "cache_creation": 100},
}


class LangSmith(Reader):
    name = "LangSmith runs"
    priority = 155
    example = Example({"runs.jsonl": [_RUN]}, lost=_LOST)

    def __init__(self, upload: Upload) -> None:
        super().__init__(upload)
        self._seen: set[str] = set()

    def claims(self, record: Record) -> bool:
        return "runtype" in record.columns and not record.columns.isdisjoint(("traceid", "dottedorder", "inputs"))

    def read(self, record: Record) -> Iterator[Outcome]:
        for run in _with_children(names(record.value)):
            yield attempt(record.source, self._call, run, record.source)

    def flush(self) -> Iterable[Outcome]:
        self._seen.clear()
        return ()

    def _call(self, run: Json, source: Source) -> Call | None:
        run_id = as_text(run.get("id"))
        if as_text(run.get("runtype")).lower() != "llm" or run_id in self._seen:  # Listed, and inside its parent too.
            return None
        extra, inputs, outputs = (as_dict(data_in(run.get(name))) for name in ("extra", "inputs", "outputs"))
        metadata = as_dict(extra.get("metadata") or data_in(run.get("metadata")))
        given = as_dict(extra.get("invocation_params")) | inputs
        response = _response(run, outputs, metadata)
        model = as_text(metadata.get("ls_model_name") or first_of(given, "model", "model_id") or response.get("model"))
        if not (model or run.get("name")):
            raise ValueError("The run does not name its model. Export it with its `extra` field.")
        if not may_be_claude(model or run.get("name")):
            return None
        self._seen |= {run_id} - {""}
        body = _request(given, model)
        started = moment(run.get("starttime"))
        call = Call(
            request=self.builder.request(body),
            response=response,
            started=started,
            duration_ms=between(started, moment(run.get("endtime"))),
            first_byte_ms=between(started, moment(run.get("firsttokentime"))),
            # The run's own `session_id` is its project.
            session_id=str(first_of(metadata, "thread_id", "session_id", "conversation_id") or ""),
            logged_model=model,
            labels=logged_labels({}, metadata, data_in(run.get("tags"))),
            lost=frozenset(_losses(body, response) if body else ()),
            source=source,
        )
        return self.builder.finish(call)


def _with_children(run: Json) -> Iterator[Json]:
    yield run
    for child in as_list(run.get("childruns")):
        yield from _with_children(names(child))


def _request(given: Json, model: str) -> Json | None:
    if not (messages := langchain.messages(given.get("messages"))):
        return None
    given = as_dict(given.get("model_kwargs")) | given
    settings = {name: given[name] for name in _SETTINGS if given.get(name)}
    return openai.request({"model": model} | settings | {"messages": messages})


def _losses(body: Json, response: Json) -> Iterator[Loss]:
    """The run has the request before LangChain, a middleware or a gateway has had its turn."""
    yield from _LOST
    usage, text = as_dict(response.get("usage")), dumps(body)
    was_cached = usage.get("cache_read_input_tokens") or usage.get("cache_creation_input_tokens")
    if was_cached and b'"cache_control"' not in text:
        yield Loss.MARKERS
    if "tools" not in body and b'"tool_use"' in text:
        yield Loss.TOOLS


def _response(run: Json, outputs: Json, metadata: Json) -> Json:
    if "usage" in outputs and (message := reply_of(outputs).message):
        return message
    if message := langchain.reply(outputs):
        wrapped = as_text(outputs.get("id")).startswith("msg_")  # `wrap_anthropic` logs the API's own message.
        return message | {name: outputs[name] for name in ("id", "model", "stop_reason") if wrapped and name in outputs}
    counts = {name: data_in(run.get(name)) for name in ("prompttokens", "completiontokens", "prompttokendetails")}
    # Without its details, the run's total would pass for a prompt that was never cached.
    usage = usage_in(as_dict(metadata.get("usage_metadata"))) or (counts["prompttokendetails"] and usage_in(counts))
    if usage:
        return {"usage": usage}
    return {"type": "error", "error": {"type": "error", "message": run["error"]}} if run.get("error") else {}
