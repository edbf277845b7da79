"""What several agents have in common. It knows none of them."""
