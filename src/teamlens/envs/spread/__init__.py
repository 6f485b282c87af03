"""Cooperative navigation (Lowe et al., 2017), with the rules of mpe2's `simple_spread`."""
