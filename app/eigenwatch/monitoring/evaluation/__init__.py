"""What a watch would have made of some rows, and how good that is. It stores nothing."""
