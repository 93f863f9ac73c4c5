"""Gives a runtime the documents, secrets, terminals and trust of the editor at the end of a socket."""
