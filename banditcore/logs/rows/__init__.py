"""The third stage of reading: from cells whose roles are known to rows, each counted once."""
