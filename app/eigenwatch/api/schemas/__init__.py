"""What requests and replies look like. These generate the OpenAPI document."""
