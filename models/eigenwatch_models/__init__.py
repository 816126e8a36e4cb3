"""The statistics: arrays in, arrays out."""
