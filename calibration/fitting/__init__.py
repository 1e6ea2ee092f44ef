"""From labelled tracks to a profile."""
