"""The obvious way to write it: FastAPI, pydantic and an ORM row per sample, on SQLite with synced commits."""

import threading
from datetime import datetime

import numpy as np
import sqlalchemy as sa
from fastapi import FastAPI
from pydantic import BaseModel
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from .pca import Pca


class Base(DeclarativeBase):
    pass


class Row(Base):
    __tablename__ = "samples"
    __table_args__ = (sa.UniqueConstraint("monitor", "timestamp"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    monitor: Mapped[str]
    timestamp: Mapped[datetime]
    values: Mapped[dict] = mapped_column(sa.JSON)
    t2: Mapped[float]
    spe: Mapped[float]


class Sample(BaseModel):
    timestamp: datetime
    values: dict[str, float]


class Batch(BaseModel):
    samples: list[Sample]


app, pca, one_writer = FastAPI(), Pca(np.load("normal.npy")), threading.Lock()
engine = sa.create_engine("sqlite:///plain.db")
with engine.begin() as connection:
    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
    Base.metadata.create_all(connection)


@app.post("/v1/monitors/{monitor}/samples")
def post_samples(monitor: str, batch: Batch):
    values = np.array([[sample.values[tag] for tag in sorted(sample.values)] for sample in batch.samples])
    t2, spe = (statistic.tolist() for statistic in pca.score(values))
    with one_writer, Session(engine) as session, session.begin():
        for sample, *scores in zip(batch.samples, t2, spe, strict=True):
            session.add(Row(monitor=monitor, **dict(sample), t2=scores[0], spe=scores[1]))
    return {"statistics": {"t2": t2, "spe": spe}}
