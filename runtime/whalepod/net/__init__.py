"""Transport, server-sent events, endpoints and keys. It knows no provider."""
