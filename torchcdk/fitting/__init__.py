"""How the inputs of the settings meet a model: its arguments, and the sizes that it takes."""
