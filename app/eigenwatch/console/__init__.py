"""The web console: static pages that use only the public API."""
