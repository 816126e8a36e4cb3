"""An alarm's life after a detector has spoken: what operators do, events and figures."""
