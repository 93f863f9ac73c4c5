"""What the front ends do differently on each operating system."""
