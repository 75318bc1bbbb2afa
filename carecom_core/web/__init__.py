"""The editor and the review page: their routes, and in `static/` their scripts."""
