"""From readings to scaled, complete windows: for detectors, classifiers and live rows alike."""
