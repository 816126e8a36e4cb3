"""Which training rows belong to which mode, and which are upsets."""
