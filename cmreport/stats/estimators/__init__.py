"""How each kind of metric gets its interval, and how two models are compared on it."""
