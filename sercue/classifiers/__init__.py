"""Everything that predicts: one interface, a registry, and the implementations."""
