"""The unit, its user and its udev rules, and what puts them in place."""
