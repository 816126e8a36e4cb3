import numpy as np


class Pca:
    def __init__(self, normal, components=10):
        self.mean, self.scale = normal.mean(axis=0), normal.std(axis=0, ddof=1)
        variances, directions = np.linalg.eigh(np.corrcoef(normal.T))
        self.variances, self.directions = variances[-components:], directions[:, -components:]

    def score(self, values):
        scaled = (values - self.mean) / self.scale
        scores = scaled @ self.directions
        residuals = scaled - scores @ self.directions.T
        return (scores**2 / self.variances).sum(axis=1), (residuals**2).sum(axis=1)
