//! Memory as files, and its models.
