"""Opens and calls a model as the user saved it, whichever engine it is then shipped to."""
