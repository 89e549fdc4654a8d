"""A signed URL names the same file however often it is signed anew."""

import re

from inspector.engine.calls.hashed import SIGNATURE_DIGEST

# The parameters with which S3, Cloud Storage, Azure, CloudFront and common CDNs sign an address and limit its life.
_SIGNING = re.compile(
    rb"(?<=[?&])(?:x-(?:amz|goog|oss)-[\w-]+|signature|expires|policy|key-pair-id|(?:aws|oss)accesskeyid|googleaccessid"
    rb"|sig|s[etv]|sk(?:oid|tid|[etsv])|token|verify|hmac|exp?|is|hm)=[^&\s\"\\]*",
    re.IGNORECASE,
)
_QUERY = re.compile(rb"://[^\s\"?]{1,2000}\?[^\s\"]+")


def without_signatures(data: bytes) -> bytes:
    """For the JSON of a block."""
    data = SIGNATURE_DIGEST.sub(b"", data) if b":s~" in data else data
    return _QUERY.sub(lambda url: _SIGNING.sub(b"", url[0]), data) if b"://" in data else data
