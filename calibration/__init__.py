"""What the clinician and the engineer run."""
