"""What users stored, and what the analysis derives from it. Derived tables can be emptied and rebuilt."""

from inspector.conversations.models.acceptances import Acceptance
from inspector.conversations.models.calls import FormerCall, OtherStart, SourceRecord, StoredBlock, StoredCall
from inspector.conversations.models.labels import CallLabel, LabelName, LabelSums, SetLabel
from inspector.conversations.models.replay import AnalysisVersion, CallKeys, StateKey
from inspector.conversations.models.uploads import Deletion, Upload, UploadChunk, WatchedFile
from inspector.conversations.models.verdicts import (
    HAS_EVENTS,
    HAS_FINDING,
    IN_TIME_INDEX,
    MOST_AVOIDABLE_FIRST,
    NO_TIME,
    Conversation,
    ConversationSums,
    ExpiredHour,
    GroupSums,
    HourSums,
    StoredVerdict,
    Summed,
    SummedByKind,
    from_nano,
    to_nano,
)

__all__ = [
    "HAS_EVENTS",
    "HAS_FINDING",
    "IN_TIME_INDEX",
    "MOST_AVOIDABLE_FIRST",
    "NO_TIME",
    "Acceptance",
    "AnalysisVersion",
    "CallKeys",
    "CallLabel",
    "Conversation",
    "ConversationSums",
    "Deletion",
    "ExpiredHour",
    "FormerCall",
    "GroupSums",
    "HourSums",
    "LabelName",
    "LabelSums",
    "OtherStart",
    "SetLabel",
    "SourceRecord",
    "StateKey",
    "StoredBlock",
    "StoredCall",
    "StoredVerdict",
    "Summed",
    "SummedByKind",
    "Upload",
    "UploadChunk",
    "WatchedFile",
    "from_nano",
    "to_nano",
]
