"""The tables and figures that sections share or that need a file of their own. Each is made from a View."""
