"""Which arm leads, how sure that is, and whether to stop, with no prose."""
