"""Plans how a train is sampled, fuses it into operators, and sends light through them."""
