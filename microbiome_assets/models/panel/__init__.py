"""A few taxa for a targeted assay. A panel is a plain table, and that table is the whole model."""
