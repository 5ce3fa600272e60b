"""The longer analyses, which probe how far a cohort's scores can be trusted."""
