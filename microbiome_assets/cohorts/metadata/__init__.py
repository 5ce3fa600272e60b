"""From metadata files to one row of variables for each sample."""
