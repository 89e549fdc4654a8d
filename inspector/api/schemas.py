"""The API's answers. Fields are only ever added, and are named as in the report of `analyze --json`."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from inspector.conversations.storage.affected import MOST_MISSES_READ
from inspector.jobs.models import Job


class Import(BaseModel):
    id: int = Field(description="The upload's id.")
    state: str = Field(description=f"One of {', '.join(Job.State.values)}.")
    percent: int
    error: str | None = Field(description="Why it failed or, if it is done, that a file was not read to its end.")
    added: int = Field(description="New calls.")
    merged: int = Field(description="Calls already known from another log.")
    repeated: int = Field(description="Records imported before.")
    deleted: int = Field(description="Calls that were deleted since. The three counts above leave them out.")
    report_rows: int = Field(description="Rows of usage reports, which are no calls.")
    skipped_count: int = Field(description="Records and files that could not be read.")


class Skipped(BaseModel):
    file: str
    line: int | None
    reason: str


class FileRead(BaseModel):
    file: str
    format: str
    calls: int
    report_rows: int = 0
    ignored: int = Field(description="Records that are not calls to the Messages API.")
    lost: list[str] = Field(description="What the format does not keep.")


class Upload(Import):
    name: str
    origin: str = Field(description="One of files, recorder, capture, otlp, demo.")
    created_at: datetime
    unread: list[Skipped] = Field(description="Files that were not read to their end. The first 200.")
    files: list[FileRead] = Field(description="The first 200.")
    skipped: list[Skipped] = Field(description="The first 200.")


class Conversation(BaseModel):
    id: int = Field(description="The id of its first call. It changes if an earlier call arrives.")
    title: str
    model: str
    started: datetime | None
    ended: datetime | None
    calls: int
    misses: int
    refused_calls: int = Field(description="Calls that ended with an error, or that the API would refuse.")
    unpriced_calls: int = Field(description="Calls that the money leaves out.")
    prompt: int = Field(description="Input tokens: uncached, read and written.")
    read: int
    paid_again: int = Field(description="Tokens that could have been read.")
    cost_usd: float | None
    avoidable_usd: float | None
    estimated: bool = Field(description="Some figures are predictions, for calls without usage.")
    labels: dict[str, str] = Field(description="Its first call's, like its model.")


class Group(BaseModel):
    value: str | None = Field(description="A label's value, an application's id, a model or a day in UTC.")
    name: str
    calls: int
    misses: int
    uncached: int
    read: int
    written: int
    hit_rate: float | None = Field(description="The share of input tokens that was read, from 0 to 1.")
    cost_usd: float | None
    avoidable_usd: float | None
    estimated: bool = Field(description="Some figures are predictions, for calls without usage.")


class Source(BaseModel):
    file: str
    line: int


class Usage(BaseModel):
    uncached: int
    read: int
    written: int


class Prediction(Usage):
    read_through: str | None = Field(description="The last block predicted to be read.")


class Problem(BaseModel):
    code: str
    path: str | None
    message: str


class Call(BaseModel):
    id: int = Field(description="Permanent.")
    conversation: int
    reference: int | None = Field(description="The call that this one should have reused.")
    finding: str | None = Field(description="The key of its finding.")
    application_id: str
    labels: dict[str, str]
    caller: str | None = Field(description="The line that made the call.")
    started: datetime | None
    duration_ms: int | None
    first_byte_ms: int | None
    status: int | None
    api_error: str | None = Field(description="The error's type, or else its HTTP status. Also from within a stream.")
    cut_short: bool = Field(description="The answer ended early.")
    request_id: str | None
    source: Source
    model: str | None
    observed: Usage | None = Field(description="As the API reported it.")
    predicted: Prediction | None = Field(description="Null without a request body.")
    diverges_at: str | None = Field(description="The first place that differs from the reference.")
    later_differences: list[str]
    cause: str | None = Field(
        description="Null unless something that could have been read was paid for again, or a write was wasted."
    )
    notes: list[str]
    events: list[str] = Field(description="What happened since the call before it, where the log tells.")
    assumptions: list[str]
    diagnostics: Any = Field(description="The API's own, if the request asked for them.")
    paid_again: int
    cost_usd: float | None
    avoidable_usd: float | None
    effort: str | None
    tools_offered: list[str]
    lost: list[str] = Field(description="What the log's format did not keep.")
    errors: list[Problem] = Field(description="Why the API would refuse the call.")
    warnings: list[Problem]


class WholeCall(Call):
    request: Any = Field(description="As logged, with credentials masked.")
    response: Any = Field(description="A stream is put together into one message.")
    said: list[Any] = Field(description="From an agent's transcript: the messages since the previous reply.")


class Trigger(BaseModel):
    event: str
    misses: int = Field(description="How many of the finding's misses followed it.")
    no_miss: int = Field(description="How many calls followed it without any miss.")


class LabelValue(BaseModel):
    value: str
    calls: int


class Affected(BaseModel):
    label: str
    values: int = Field(description="How many different ones its misses have.")
    top: list[LabelValue] = Field(description="The commonest three.")


class Finding(BaseModel):
    key: str = Field(description="Filters conversations and calls.")
    dearest_call: int
    cause: str
    path: str | None
    calls: int
    conversations: int
    paid_again: int
    avoidable_usd: float | None
    estimated: bool
    volatile: str | None = Field(description="The kind of value that varies, if that is all that does.")
    varies_by: str | None = Field(description="Whether it varies by call or by conversation.")
    summary: str
    evidence: str
    advice: str
    basis: str = Field(description="`seen` in the bodies, `reported` by the API, or `inferred` from usage.")
    trigger: str | None = Field(description="The most specific kind of event that most of its misses follow.")
    events: list[Trigger]
    client: str | None = Field(description="The finished agent that made the calls, such as `claude-code/2.1.39`.")
    maintainers_report: str | None = Field(description="Markdown for that agent's issue tracker.")
    application: str = Field(description="Its `app` label, or else the first words of its prompt.")
    application_id: str = Field(description="Tells apart two prompts under one label.")
    prompt: str = Field(description="The first words of its prompt.")
    first_seen: datetime | None
    last_seen: datetime | None
    monthly_usd: float | None = Field(description="At its recent rate. Null if it is over, or the log too short.")
    id: str = Field(description="Its page is `/p/PROJECT/findings/ID/`.")
    state: str = Field(description="`open`, `stopped` or `accepted`, as of the project's latest call.")
    affected: list[Affected] = Field(description="The labels of its misses.")
    sampled_labels: list[str] = Field(description=f"Those counted among its latest {MOST_MISSES_READ:,} misses only.")
    caller: str | None = Field(description="The line that made its dearest miss, or else its last or its first.")
    calls_since: int | None = Field(description="Its application's calls since it stopped. Null while it goes on.")
    saved_usd: float | None = Field(description="An estimate. Null while it goes on, and 0 without a sign of a fix.")
    monthly_saving_usd: float | None = Field(description="At its application's recent traffic.")
    accepted_reason: str | None
    accepted_by: str | None
    accepted_at: datetime | None


class Regression(BaseModel):
    cause: str
    path: str | None
    application: str = Field(description="Its `app` label, or else a name that holds no text of its prompt.")
    application_id: str
    started: datetime = Field(description="Its first missed call.")
    ended: datetime | None = Field(description="Its last broken call. Null while it goes on.")
    labels: dict[str, str] = Field(description="Those that set its calls apart from the healthy ones.")
    caller: str | None
    calls: int
    avoidable_usd: float | None = Field(description="Beyond what the application's past would have lost anyway.")
    monthly_usd: float | None = Field(description="At the rate while it lasted.")
    summary: str


class ReportTotal(Usage):
    output: int
    hit_rate: float | None = Field(description="The share of input tokens that was read, from 0 to 1.")
    cost_usd: float | None = Field(description="At list prices.")
    unpriced_tokens: int = Field(description="Tokens that the money leaves out.")


class ReportDay(ReportTotal):
    day: str = Field(description="In UTC.")


class ReportGroup(ReportTotal):
    name: str


class Drop(BaseModel):
    key: str
    workspace: str
    model: str
    started: datetime
    ended: datetime | None = Field(description="When reads were back. Null if they are not by the report's end.")
    hit_rate_before: float
    hit_rate: float
    extra_written: int = Field(description="Tokens written beyond the usual share. An estimate, like their cost.")
    extra_cost_usd: float | None
    summary: str


class UsageReport(BaseModel):
    started: datetime
    ended: datetime
    rows: int
    repeated_rows: int = Field(description="Rows that are left out, because another report holds their tokens.")
    totals: ReportTotal
    days: list[ReportDay]
    keys: list[ReportGroup]
    workspaces: list[ReportGroup]
    models: list[ReportGroup]
    drops: list[Drop] = Field(description="Where reads turned into writes, the dearest first.")
    covered_share: float | None = Field(description="How much of the bill the logged calls cover. Null without calls.")
    next_steps: list[str] = Field(description="What to capture next.")
    notes: list[str] = Field(description="What the figures leave out, such as missing pages.")
