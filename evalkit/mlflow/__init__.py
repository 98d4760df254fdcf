"""MLflow, fed from run folders by a process of its own."""
