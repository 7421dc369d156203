"""The settings file: answers and options that are given once, and used on every export."""
