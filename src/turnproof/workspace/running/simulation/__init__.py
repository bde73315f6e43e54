"""The simulated user, who answers what the agent asks from the facts that a case gives it.

`user.py` runs a simulated turn, and `answering.py` decides each message. That reads the agent's requests
(`requests.py`), matches them to facts (`facts.py`), checks read-backs (`read_backs.py`), fills in cards
(`cards.py`), and asks the judge what rules cannot tell (`judged.py`). `grading/simulated.py` gives the
verdict.
"""
