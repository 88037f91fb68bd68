"""Finds the files that travel with a job, by reading and never by importing."""
