"""`eigenwatch_models` against process-improve and pyphi-mvda: the same textbook PCA, from raw values."""

import numpy as np
import pandas as pd
from process_improve.multivariate.methods import PCA
from pyphi import calc as pyphi

from benchmarks.speed.plant import readings, tag_names
from benchmarks.speed.timing import heading, row, seconds, show
from eigenwatch_models import Options, fit

COMPONENTS = 5
SHAPES = [(500, 52), (20_000, 20), (5000, 300)]


def eigenwatch(normal):
    model = fit(
        normal, tag_names(normal.shape[1]), Options(method="pca", components=COMPONENTS, limits="theory")
    )
    return lambda values: model.score(values).statistics[:, 0]


def process_improve(normal):
    mean, scale = normal.mean(axis=0), normal.std(axis=0, ddof=1)
    model = PCA(n_components=COMPONENTS).fit(pd.DataFrame((normal - mean) / scale))
    return lambda values: model.diagnose(pd.DataFrame((values - mean) / scale)).hotellings_t2.iloc[:, -1]


def pyphi_mvda(normal):
    model = pyphi.pca(normal, COMPONENTS, shush=True, force_nipals=False)
    return lambda values: pyphi.pca_pred(values, model)["T2"]


def compare(name, calls):
    ours, *theirs = (seconds(call) for call in calls)
    row(name, *map(show, (ours, *theirs)), f"{min(theirs) / ours:.1f}×")


def main():
    heading("work", "Eigenwatch", "process-improve", "pyphi-mvda", "against the faster")
    libraries = (eigenwatch, process_improve, pyphi_mvda)
    for rows, tags in SHAPES:
        normal, live = readings(rows, tags), readings(10_000, tags, seed=1)
        compare(f"fit {rows:,} × {tags}", [lambda learn=learn, on=normal: learn(on) for learn in libraries])
        scorers = [learn(normal) for learn in libraries]
        for score in scorers[1:]:
            np.testing.assert_allclose(score(live[:50]), scorers[0](live[:50]), rtol=0.02)
        for batch in (live[:1], live):
            compare(f"score {len(batch):,} × {tags}", [lambda f=score, on=batch: f(on) for score in scorers])


if __name__ == "__main__":
    main()
