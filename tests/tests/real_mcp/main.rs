//! The official MCP SDK's client against the real shim.
#![cfg(feature = "real")]

use brain_tests::{Output, World, real_tools};

#[test]
fn the_python_sdk_drives_every_tool() {
    let world = World::with_files(&[("api/routes.py", ""), ("ui/page.ts", "")]);
    let mut client = world.command(real_tools().join("python/bin/python"));
    client.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/real_mcp/client.py"));
    Output::of(&mut client).exits(0).says("drove every tool");
}
