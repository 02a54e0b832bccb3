"""The tabs of the Session screen. `base.py` says what a tab is given and what it may do."""
