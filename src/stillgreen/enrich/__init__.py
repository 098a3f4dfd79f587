"""Completes a host's events with what the shell judge finds, so that they replay alone and hold no secret."""

from stillgreen.enrich.enricher import MAX_CLOSING_CHARS, Enricher

__all__ = ["MAX_CLOSING_CHARS", "Enricher"]
