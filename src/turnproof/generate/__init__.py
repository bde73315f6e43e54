"""Test sets written from descriptions, topics, documents and chats."""
