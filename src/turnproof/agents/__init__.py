"""One module a protocol, behind the interface in base.py."""
