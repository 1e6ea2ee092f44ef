"""Half a minute of cued grips, mixed into the profile that is worn."""
