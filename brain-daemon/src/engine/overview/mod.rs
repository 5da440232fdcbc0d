//! What the dashboard and `watch` show.
