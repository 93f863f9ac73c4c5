"""Whose certificates are believed: the system's, among which a company puts its own."""

import os
import ssl
import sys

_SYSTEM_VERIFIES = sys.platform in ("win32", "darwin")


def trusting_context() -> ssl.SSLContext:
    """Blocking."""
    if file := os.environ.get("SSL_CERT_FILE"):
        return ssl.create_default_context(cafile=file)
    if folder := os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context(capath=folder)
    if _SYSTEM_VERIFIES:
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Elsewhere the store is OpenSSL's own, which truststore would read again for each connection.
    context = ssl.create_default_context()
    if not context.cert_store_stats()["x509"]:
        import certifi

        context.load_verify_locations(certifi.where())
    return context
