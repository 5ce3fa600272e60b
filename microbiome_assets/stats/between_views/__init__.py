"""How the features of one view go with those of another, such as taxa with metabolites."""
