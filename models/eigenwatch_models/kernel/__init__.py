"""The compiled loop that scores a stream; `loop.py` is the place to start reading.

Its functions allocate nothing, and write their results into arrays that they are given.
"""
