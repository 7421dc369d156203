"""A decision in words: the action, its reason, and what qualifies it."""
