"""How a table of any tool is laid out: which way round, long or wide, and what else it holds."""
