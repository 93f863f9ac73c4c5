"""Checking command lines, running them, and showing their output."""
