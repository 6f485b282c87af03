"""How a trader holds up: its books, its edge if any, and what it reacts to."""
