"""Replication of everything except the review log: decks, media, sources, settings, plans and exams."""
