"""SHA-256 digests of content, in hex. They are stored, so their form never changes."""

from hashlib import sha256

from msgspec import json


def digest_of(data: bytes) -> str:
    """Return the digest of some bytes."""
    return sha256(data).hexdigest()


def digest_of_json(value: object) -> str:
    """Return the digest of a value that JSON can hold, whatever the order of its keys."""
    return digest_of(json.encode(value, order="sorted"))
