"""The one reader of an agent's messages. `messages.py` has the design."""
