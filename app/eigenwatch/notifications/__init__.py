"""Telling people of events, by mail, chat and webhooks."""
