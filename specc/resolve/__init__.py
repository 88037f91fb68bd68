"""A spec and its layers become one Job for each run: first a Draft, then the settled Job."""
