"""Readers of users' files, one loader per corpus, and downloads."""
