"""The server: the pages and the API as one application."""
