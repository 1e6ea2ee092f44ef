"""Outcome tests, and how their results change between visits."""
