"""What `import cmreport` gives: `run`, `evaluate`, `compare`, and the `Results` that they return."""
