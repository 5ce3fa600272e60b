"""The first screen of a report, which gives the answer in plain words."""
