"""Blind rating by several people: tasks, agreement, adjudication, and the agreed corpus."""
