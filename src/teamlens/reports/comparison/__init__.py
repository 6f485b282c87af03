"""A comparison as files: one page, tables and figures."""
