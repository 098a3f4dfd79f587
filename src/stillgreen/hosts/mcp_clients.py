"""SHIM: use hosts.registry.CLIENTS."""

from stillgreen.hosts.registry import CLIENTS as CLIENTS
