"""The four parts of `overall`. Each first gathers signs from a reply, and then weighs them from 0 to 1."""
