"""When exceeding rows make an alarm, and what they say of it. Nothing here knows the stream's state."""
