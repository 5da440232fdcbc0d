//! HTTP over the socket, which the peers do not have.

use crate::figures::{header, in_parallel, percentile, row, time};
use brain_tests::{Connection, World, process};
use serde_json::json;
use std::time::{Duration, Instant};

const SPAN: Duration = Duration::from_secs(10);

pub fn measure() {
    header(&["Work", "Brain"]);
    wake_up(&World::small());
    writes(&World::small());
    connected_agents(&World::small(), 1000);
}

/// From just before one shim is asked to send until the other has handed the message over.
fn wake_up(world: &World) {
    let (mut reader, mut writer) = (world.shim("reader"), world.shim("writer"));
    reader.call("status", json!({}));
    let (woke, heard) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        while reader.call("inbox", json!({ "wait_seconds": 25 }))[0]["content"] == "ping" {
            woke.send(Instant::now()).unwrap();
        }
    });
    let delay = |_| {
        // Long enough for the reader to be asleep in its wait.
        std::thread::sleep(Duration::from_millis(5));
        let sent = Instant::now();
        writer.call("dm", json!({ "to": "reader", "content": "ping" }));
        (heard.recv().unwrap() - sent).as_secs_f64() * 1e3
    };
    let delays: Vec<f64> = (0..500).map(delay).collect();
    writer.call("dm", json!({ "to": "reader", "content": "stop" }));
    assert!(heard.recv().is_err());
    row("A message wakes its reader, p50, ms", [percentile(&delays, 50)]);
}

fn writes(world: &World) {
    let connections: Vec<Connection> = (0..64).map(|_| world.connect()).collect();
    let end = Instant::now() + SPAN;
    let counts = in_parallel(connections.into_iter().enumerate(), |(agent, mut connection)| {
        let name = format!("agent-{agent}");
        let set = |number: usize| {
            let entry =
                json!({ "key": format!("key-{agent}-{}", number % 1000), "value": number.to_string() });
            connection.expect(world.room(), &name, "set", &entry);
        };
        (0..).take_while(|_| Instant::now() < end).map(set).count()
    });
    row("64 connections, writes a second", [counts.iter().sum::<usize>() as f64 / SPAN.as_secs_f64()]);
}

/// Each agent holds a lease and a connection, as a shim does, and pulses once a second.
fn connected_agents(world: &World, agents: u32) {
    let join = |agent| {
        let mut lease = world.connect();
        lease.send(&format!("GET /v1/lease?session=agent-{agent}"), "", "").unwrap();
        (agent, lease, world.connect())
    };
    let joined: Vec<_> = (0..agents).map(join).collect();
    let (began, daemon) = (Instant::now() + Duration::from_secs(1), world.daemon_pid().unwrap() as u32);
    let outcomes = in_parallel(joined, |(agent, lease, mut connection)| {
        let pulse = |second: u64| {
            let due = began + Duration::from_secs(second) + Duration::from_secs(1) * agent / agents;
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let note = json!({ "status": "working", "progress": format!("step {second}") });
            time(|| drop(connection.expect(world.room(), &format!("agent-{agent}"), "pulse", &note)))
        };
        ((0..SPAN.as_secs()).map(pulse).collect::<Vec<_>>(), lease, connection)
    });
    let times: Vec<f64> = outcomes.iter().flat_map(|(times, ..)| times).copied().collect();
    row("1,000 connected agents, p99, ms", [percentile(&times, 99)]);
    row("1,000 connected agents, daemon MB", [process::megabytes(daemon)]);
}
