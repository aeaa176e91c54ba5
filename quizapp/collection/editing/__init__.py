"""Changes that the user makes to cards and decks, written to their Markdown files."""
