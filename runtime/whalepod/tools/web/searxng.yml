# Mounted into the SearXNG container that Whalepod starts. The secret key comes from SEARXNG_SECRET.
use_default_settings: true
server:
  limiter: false
search:
  formats: [html, json]
