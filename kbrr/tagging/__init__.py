"""Labels each entity of a response by where its information came from."""
