"""Small tools that know nothing of learning, and that several packages use."""
