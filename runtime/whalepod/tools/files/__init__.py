"""The tools that read, search and change a workspace's files."""
