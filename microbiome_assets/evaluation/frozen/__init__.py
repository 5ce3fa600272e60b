"""A saved model on samples from elsewhere: its scores, its validation, and a local threshold.

Nothing here refits a model.
"""
