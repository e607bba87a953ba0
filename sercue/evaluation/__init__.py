"""Stored runs over a corpus: making them, scoring them, searching them and correcting them."""
