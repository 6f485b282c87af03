"""What play shows about a team. Computes results, and draws none."""
