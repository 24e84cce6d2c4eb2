"""A real package, since a library that the tests compare with installs one of the same name."""
