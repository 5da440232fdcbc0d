use brain_tests::runs::agent;
use brain_tests::{World, wait_for, wait_until};
use serde_json::json;
use std::collections::HashSet;

/// A world with a tmux server of its own.
struct Tmux(World);

impl Tmux {
    fn new() -> Tmux {
        let mut world = World::small().with_real_tools();
        world.set_env("TMUX_TMPDIR", world.root.clone());
        Tmux(world)
    }

    /// Starts three agents that wait, and returns `format` for each one's pane once it is styled.
    fn panes_of_a_run(&self, layout: &str, format: &str) -> Vec<String> {
        let body = "echo \"$ME is at work\"; await end; touch \"$ME\"";
        let agents = ["api", "ui", "#(touch x);"].map(|name| agent(name, body));
        self.0.detach(json!({ "task": "$(touch typed)", "agents": agents }), &["--layout", layout]);
        let list = format!(
            "tmux list-panes -a -f '#{{m:*fg=*,#{{pane-border-format}}}}' -F '{format}' 2> /dev/null || true"
        );
        wait_for("three panes", || {
            Some(self.0.sh(&list).lines().map(str::to_owned).collect::<Vec<_>>())
                .filter(|panes| panes.len() == 3)
        })
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        let _ = self.0.command("tmux").arg("kill-server").output();
    }
}

#[test]
fn each_layout_arranges_named_coloured_panes() {
    // How many different windows, left edges and top edges the three panes have.
    for (layout, expected) in
        [("horizontal", [1, 3, 1]), ("vertical", [1, 1, 3]), ("tiled", [1, 2, 2]), ("window", [3, 1, 1])]
    {
        let tmux = Tmux::new();
        let panes = tmux.panes_of_a_run(
            layout,
            "#{window_id}|#{pane_left}|#{pane_top}|#{pane-border-format}|#{pane_title}",
        );
        let column =
            |index| panes.iter().map(|pane| pane.split('|').nth(index).unwrap()).collect::<HashSet<_>>();
        assert_eq!([0, 1, 2].map(|index| column(index).len()), expected, "{layout}: {panes:?}");
        assert_eq!((column(3).len(), column(4)), (3, HashSet::from(["api", "ui", "#(touch x)"])));
    }
}

#[test]
fn inside_tmux_panes_open_beside_the_user_show_the_log_and_may_be_closed() {
    let mut tmux = Tmux::new();
    let place = tmux.0.sh("tmux new-session -d -s mine -x 200 -y 50 -P -F '#{socket_path},#{pid},0' cat");
    tmux.0.set_env("TMUX", place).set_env("TMUX_PANE", "%0");
    let panes = tmux.panes_of_a_run("tiled", "#{session_name} #{pane_id}");
    let world = &tmux.0;
    for pane in panes.iter().map(|pane| pane.strip_prefix("mine ").unwrap()) {
        wait_until("the log", || world.sh(&format!("tmux capture-pane -p -t {pane}")).contains("is at work"));
        world.sh(&format!("tmux kill-pane -t {pane}"));
    }
    world.mark("end");
    assert_eq!(world.wait("last").exits(0).json()["files"], json!(["#(touch x);", "api", "ui"]));
    assert_eq!(world.sh("tmux capture-pane -p -t %0; ls typed x 2> /dev/null || true"), "");
}
