//! A client of model APIs.
