"""Samples in and events out over MQTT. Only `broker` can be imported without paho-mqtt."""
