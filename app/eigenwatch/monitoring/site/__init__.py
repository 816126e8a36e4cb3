"""The site feed: who takes which of its tags, and fleets of like units."""
