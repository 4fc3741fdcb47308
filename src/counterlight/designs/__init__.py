"""From settings to a network. A preset is written out as a listed train, and that is built."""
