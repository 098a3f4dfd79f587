"""All that is known of each agent program, in a folder for each.

`registry.py` lists them, and `base.py` says what each must provide. Every hook imports this package on the way to its
host's `fast.py`, so neither this file nor a host's `__init__.py` may import anything.
"""

TYPE_CHECKING = False  # SHIM: use hosts.registry.HOSTS, and delete the rest of this file

if TYPE_CHECKING:
    from stillgreen.hosts.registry import HOSTS as HOSTS
else:

    def __getattr__(name: str) -> object:
        if name != "HOSTS":
            raise AttributeError(name)
        from stillgreen.hosts.registry import HOSTS

        return HOSTS
