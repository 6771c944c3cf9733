"""Finding, generating, reading and validating datasets."""
