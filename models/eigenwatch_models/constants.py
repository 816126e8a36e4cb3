"""The constants by which training and the layers decide. `make ablation` shows what each is worth.

Those under "In service" are part of what a model file means: to change one is to change stored models.
"""

# Modes
APART = 2.5  # two modes differ by this many times the sum of their standard deviations,
SHARE_OF_TAGS = 0.2  # in this share of the tags, and in two at least
LASTING = 30  # rows of a usual visit; what alternates faster is one mode
LONG_SHARE = 0.1  # of the rows: a state that lasts so long is a way of running, even if it came only once
AWAY = 4.0  # standard deviations at which a row has left its mode, and is rare for a held-out distance

# Upsets
UPSET_FACTOR = 3.0  # times the usual squared distance
LEAST_SWAY = 0.5  # the variance that an upset adds along its direction, as a share of what is there

# Methods that are asked for by name
MOST_NOISE = 0.02  # of a tag's variance: the most that its jumps count for

# The baseline's half-life
WORTH_FOLLOWING = 0.08  # per tag, in the logarithm of the variance of departures

# `auto`
LAGS = 2  # enough for a lag, an oscillation or a PI controller
HALF_LIFE = 5.0  # rows, of the smoothing
T2_SHARE = 0.1  # of alpha; `t2` is slow, so its limit is the less sure, and `spe` sees most faults first
SINGLE_TAG_SHARE = 0.4  # of alpha, on top: for a bias in any one tag
JUMP_SHARE = 0.2  # of the variance due to a gap in a tag's readings; evenly rounded values would give a third
WANDER_GAIN = 1.5  # times the variance of a tag's offset between blocks
UNSEEN_GAIN = 15.0  # for a tag of which training has seen little but one slow swing

# Limits
TAIL_ROWS = 30  # a quantile with fewer independent rows beyond it is extrapolated, not counted
SPIKE_SHARE = 0.25  # of alpha: how many rows are over the smoother's ceiling
HEADROOM = 0.5  # how far an average may pass its limit, as a share of the way from its start to the limit
FALSE_ALARM_TIME = 14 * 86_400  # seconds of normal running for each row beyond an alarm limit
MOST_ALARM_RATIO = 20.0  # an alarm limit over its limit
SHORT_RECORD = 1500  # rows; so few say little of a tail, and leave the baseline in doubt

# In service
BLOCK = 12  # rows that the baseline takes at a time
OFF = 3.0  # the severity in a block at which the unit has left a level
SETTLING = 5  # blocks off every level, after which the present one is watched
SETTLED_HALF_LIFE = 25.0  # rows; the slowest that such a level follows
SLACK = 2.0  # the factor by which limits make room for the error of a level
RELAXING = 160.0  # rows in which a level's limits come half the way back, by their logarithms
LEAST_SEVERITY = 0.01  # of a row over a limit, so that every lasting excess ends in an alarm
DRIFT_RAISED, DRIFT_CLEARED = 3.0, 1.5  # standard deviations of the training rows
