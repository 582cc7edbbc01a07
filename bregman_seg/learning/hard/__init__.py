"""Hard clustering, with or without a price for each switch."""
