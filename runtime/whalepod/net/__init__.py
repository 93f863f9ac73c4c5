"""The HTTP client, server-sent events and endpoints. It knows no provider."""
