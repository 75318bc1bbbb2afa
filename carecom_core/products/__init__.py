"""Products: their views, their files, and cutting them out."""
