"""What runs in the socket."""
