"""Tables of counts, as observed and as drawn: for each class, and for all classes at once."""
