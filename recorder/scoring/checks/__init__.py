"""A module for each kind of check. `registry` names them."""
