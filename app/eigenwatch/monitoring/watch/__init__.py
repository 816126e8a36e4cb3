"""All that decides what a sample means: model, profile, policy and classifier."""
