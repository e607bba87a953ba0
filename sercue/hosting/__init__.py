"""Serving the page beyond its owner: the gate in front of it, its uploads, and Spaces."""
