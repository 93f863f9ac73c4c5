"""Text on its way in and out: decoded, delimited, fenced, and with keys taken out."""
