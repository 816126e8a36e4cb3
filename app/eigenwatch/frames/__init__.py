"""Between a notebook and the API's forms: data frames and Python's options in, data frames and charts out.

Only `replies` needs pandas, and only `charts` needs matplotlib. Both are imported when first used.
"""
