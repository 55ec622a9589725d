"""Each of the config's models, from today's inputs or from the history, ready to be measured."""
