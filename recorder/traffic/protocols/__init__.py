"""A module for each wire protocol: it reads a request into neutral terms, and writes a reply or an error."""
