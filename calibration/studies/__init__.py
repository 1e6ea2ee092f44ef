"""The three published analyses."""
