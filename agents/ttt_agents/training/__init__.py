"""From a config to a finished run: the schema, the opponents and the loop."""
