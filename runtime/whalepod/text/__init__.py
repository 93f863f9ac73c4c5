"""Text on its way in and out: decoded, delimited, and with keys taken out."""
