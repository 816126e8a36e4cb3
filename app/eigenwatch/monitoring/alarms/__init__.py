"""An alarm's life after a detector has spoken: its state machine, what operators do, events and figures."""
