"""Tables, figures and a web page, from run folders."""
