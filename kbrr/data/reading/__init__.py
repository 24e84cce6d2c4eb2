"""Reads rows from users' JSON and table files, and finds the columns that kbrr needs."""
