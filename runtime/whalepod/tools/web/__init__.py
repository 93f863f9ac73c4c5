"""Web search, and the reading of public pages."""
