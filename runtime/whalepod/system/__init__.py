"""The operating system: processes, locks, durable writes, Git and ripgrep."""
