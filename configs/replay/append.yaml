mode: append
