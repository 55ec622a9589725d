"""HTML to PDF. It imports nothing heavy, so that a second process can load WeasyPrint while a run starts."""
