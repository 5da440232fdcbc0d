//! Runs.

pub fn count_by_status(view: &crate::store::View) -> brain_proto::Result<Vec<(String, i64)>> {
    view.all("SELECT status, count(*) FROM runs GROUP BY status", [], |row| Ok((row.get(0)?, row.get(1)?)))
}
