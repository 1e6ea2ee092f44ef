"""The whole system on twins, with a synthetic wearer."""
