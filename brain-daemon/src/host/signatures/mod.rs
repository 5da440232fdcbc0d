//! Exported names and their uses, read from source code.
