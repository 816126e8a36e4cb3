"""What an engineer would otherwise run: a NumPy PCA behind MLServer."""
