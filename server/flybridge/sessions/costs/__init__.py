"""What requests to a model cost: the table of prices, sums of requests, and the hosts' own figures."""
