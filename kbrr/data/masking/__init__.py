"""Replaces names, places, numbers, contact details, greetings and sign-offs with placeholders."""
