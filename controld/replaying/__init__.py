"""Runs the controller over stored samples."""
