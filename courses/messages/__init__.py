"""Messages that are stored as a code with parameters, one module per entity."""
