"""What one cell says: a number, a time or an id. Every stage of reading uses these."""
