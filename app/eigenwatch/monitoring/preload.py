"""What training and backtests need, imported once by the process that their runs are forked from."""

import pyarrow.compute
import pyarrow.csv
import scipy.cluster.hierarchy
import scipy.linalg
import scipy.ndimage
import scipy.optimize
import scipy.special

import eigenwatch.monitoring.backtests.comparison
import eigenwatch.monitoring.diagnosis.learning
import eigenwatch.monitoring.site.like_units
import eigenwatch.monitoring.training.isolation
import eigenwatch.monitoring.training.preview
import eigenwatch.monitoring.upkeep.schedule
import eigenwatch.tables.formats.text
from eigenwatch_models.compiling import compile_all

compile_all()

__all__ = ["eigenwatch", "pyarrow", "scipy"]
