"""The tests, ranks and regressions that the analyses are built from."""
