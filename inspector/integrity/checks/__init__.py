"""The checks that find damage, grouped by what they look at."""
