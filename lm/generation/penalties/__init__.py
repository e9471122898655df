"""The bias penalties, as decoding uses them. `lm.penalty` fits them."""
