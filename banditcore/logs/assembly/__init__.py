"""The last stage of reading: from rows to a history."""
