"""What scores a stream. `protocol` says what every detector does."""
