"""Knights-Archers-Zombies, with the rules of PettingZoo's version 11."""
