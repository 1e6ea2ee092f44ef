"""The loops that own sockets and ports."""
