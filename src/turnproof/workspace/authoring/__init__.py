"""Making, changing, importing and exporting test sets, and the chats that they can come from."""
