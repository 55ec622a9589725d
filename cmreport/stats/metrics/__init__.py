"""Every metric, declared once. Tables, comparisons, gates, the glossary and the docs all follow from this."""
