"""One module for each kind of output. `html.py` fills the templates, for a screen and for `pdf.py`."""
