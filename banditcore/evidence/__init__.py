"""What a verdict rests on: each metric's moments by group, segment, period and arm."""
