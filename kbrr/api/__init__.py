"""The functions behind both the command line and `import kbrr`."""
