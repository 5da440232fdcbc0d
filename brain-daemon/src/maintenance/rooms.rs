//! Lists the rooms that have any activity. There is no table of rooms, so they are collected from
//! the other tables.

use crate::handler::{Caller, Read};
use crate::runs::store::IS_LIVE;
use crate::store::View;
use brain_proto::ops::{ListRooms, RoomSummary};
use brain_proto::{Result, room};
use std::path::Path;

impl Read for ListRooms {
    fn run(self, view: &View, _: &Caller) -> Result<Vec<RoomSummary>> {
        let sql = format!(
            "SELECT room, sum(live), sum(present), max(at) FROM (
                SELECT room, {IS_LIVE} AS live, 0 AS present, coalesce(ended_at, created_at) AS at
                    FROM runs WHERE tournament IS NULL
                UNION ALL SELECT room, busy, 0, created_at FROM tournaments
                UNION ALL SELECT room, 0, present_until > ?, last_seen FROM agents WHERE kind != 'person'
                UNION ALL SELECT room, 0, 0, created_at FROM messages
                    WHERE id IN (SELECT max(id) FROM messages GROUP BY room)
                UNION ALL SELECT room, 0, 0, max(updated_at) FROM memories GROUP BY room
            ) GROUP BY room ORDER BY max(at) DESC LIMIT 500"
        );
        view.all(&sql, [view.now], |row| {
            let (room, live_runs, agents, active_at): (String, _, _, _) = row.try_into()?;
            let label = room::label(&room).to_owned();
            let on_disk = room.starts_with('/') && Path::new(&room).is_dir();
            Ok(RoomSummary { label, on_disk, room, live_runs, agents, active_at })
        })
    }
}
