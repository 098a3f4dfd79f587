"""Yokodori's formats: its manifest, its observation events and their streams, and its daemon's descriptor."""
