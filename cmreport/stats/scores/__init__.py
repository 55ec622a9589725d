"""One class's scores in sorted order, and the statistics that follow from them."""
