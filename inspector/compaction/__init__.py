"""From a plan to a verified file, and back."""
