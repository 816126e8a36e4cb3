"""OPC UA as a source: subscriptions, with the server's history for gaps and for training."""
