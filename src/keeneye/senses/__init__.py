"""Views, and what is derived from them."""
