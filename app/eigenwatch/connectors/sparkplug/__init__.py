"""A Sparkplug B host application, on the broker of the MQTT connector."""
