"""The first stage of reading: from the files that the user names to tables of cells."""
