"""Devices only: sensors, hands and their simulated twins."""
