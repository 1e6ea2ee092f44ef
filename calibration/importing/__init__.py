"""Turns a lab's own files into a plain table."""
