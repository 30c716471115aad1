"""The site's state: incidents, devices and their history, in one SQLite database."""
