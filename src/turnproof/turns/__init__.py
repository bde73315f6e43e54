"""The kinds of turn: what a user can do (`actions.py`), and who decides what to do next (`users.py`)."""
