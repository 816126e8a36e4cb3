"""The statistics of blame: contributions, the parts of a classifier, and criteria for selecting tags."""
